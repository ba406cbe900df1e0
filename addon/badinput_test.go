package addon_test

import (
	"errors"
	"net"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/fitout-dev/fitout/addon"
)

func TestBadObjectsChangeNothing(t *testing.T) {
	for name, test := range map[string]struct {
		bad  []string
		want string
	}{
		"no name":      {list(`{apiVersion: v1, kind: ConfigMap, metadata: {}}`), "ConfigMap has no name"},
		"generateName": {list(`{apiVersion: v1, kind: ConfigMap, metadata: {generateName: x-}}`), "generateName"},
		"two of one identity": {
			list(configMap("x", "a: b"), in("$NS", configMap("x", "a: c"))), "ConfigMap $NS/x: declared twice",
		},
		"repeated variable": {list(workload{container: "env: [{name: A}, {name: A}]"}.String()), `the variable "A" is set twice`},
		"repeated port":     {list(service("web", "{name: a, port: 80}, {name: b, port: 80}")), "the port 80/TCP is listed twice"},
		"unknown kind":      {list(`{apiVersion: example.com/v1, kind: Gadget, metadata: {name: a}}`, `{apiVersion: example.com/v1, kind: Gadget, metadata: {name: b}}`), "Gadget a: the cluster has no kind Gadget"},
		"removed version":   {list(`{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: x}}`), "does not serve CronJob in batch/v1beta1; it serves CronJob in batch/v1"},
		"removed group":     {list(`{apiVersion: extensions/v1beta1, kind: Ingress, metadata: {name: x}}`), "it serves Ingress in networking.k8s.io/v1"},
		"unknown field":     {list(workload{spec: "replicaz: 2"}.String()), "Deployment $NS/web: unknown field spec.replicaz"},
		"unknown field, in a new namespace": {
			list(in("$NS-new", workload{container: "imagePolicy: x"}.String())), `unknown field spec.template.spec.containers[name="app"].imagePolicy`,
		},
		"unknown field of a new kind": {list(crd(size), widget("x", "sise: 1")), "Widget $NS/x: unknown field spec.sise"},
		"unknown metadata":            {list(withMeta(configMap("x", ""), "lables: {a: b}")), "unknown field metadata.lables"},
		"version that our CRD lacks":  {list(crd(size, "v2"), widget("x", "")), "does not serve the version v1"},
		"wrong type":                  {list(workload{spec: `replicas: "2"`}.String()), "Deployment $NS/web: spec.replicas must be a number;"},
		"invalid name":                {list(configMap("Not_Valid", "")), "metadata.name"},
		"invalid namespace":           {list(in("Not_Valid", configMap("x", ""))), "Not_Valid"},
		"a kind that is not stored":   {list(`{apiVersion: authentication.k8s.io/v1, kind: TokenReview, metadata: {name: x}}`), "TokenReview x: "},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			good := configMap("good", "a: b")
			first := w.refuses(append(test.bad, good), test.want)
			w.gone("Namespace/" + w.state())
			w.apply(configMap("good", ""), configMap("dropped", ""))
			later := w.refuses(append(test.bad, good), test.want)
			if text := first + later; strings.Contains(text, "\n") {
				t.Errorf("more than one message: %s", text)
			}
		})
	}
}

func TestBadAddons(t *testing.T) {
	w := newWorld(t)
	one := w.addon(configMap("x", "")).Objects
	for want, a := range map[string]addon.Addon{
		`the add-on name "A/b" is not valid`: {Name: "A/b", Objects: one},
		`the namespace "A" is not valid`:     {Name: "a", Objects: one, Namespace: "A"},
		`"a..b" is not a field path`:         {Name: "a", Objects: one, Ignore: []addon.Ignore{{Kind: "Other", Path: "a..b"}}},
		"object 0 of a: it is nil":           {Name: "a", Objects: []runtime.Object{(*corev1.Secret)(nil)}},
		"app.yaml:7: ConfigMap has no name":  {Name: "a", Objects: []runtime.Object{&corev1.ConfigMap{}}, Origins: list("app.yaml:7")},
	} {
		_, err := w.engine.Apply(t.Context(), a, w.opts)
		w.failed(err, want)
	}
	if _, err := w.engine.Delete(t.Context(), "absent", w.opts); !errors.Is(err, addon.ErrNotInstalled) {
		t.Errorf("deleting what is not installed: %v", err)
	}
	w.wroteNothing()
}

func TestUnreachableServer(t *testing.T) {
	w := newWorld(t)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	w.must(err)
	w.must(listener.Close())
	w.via(&rest.Config{Host: "https://" + listener.Addr().String()}).
		refuses(list(configMap("x", "")), "cannot reach the cluster at https://"+listener.Addr().String())

	stranger := rest.AnonymousClientConfig(cluster.Config)
	stranger.BearerToken = "expired"
	w.via(stranger).refuses(list(configMap("x", "")), "refuses your credentials")
}

// asUser returns the world as a user who has the rights to keep records, which
// an administrator has set up, and those rules in the world's namespace.
func (w *world) asUser(name, rules string) *world {
	w.Helper()
	const (
		stateRules = `{apiGroups: [fitout.dev], resources: [installedaddons, installedaddons/status], verbs: [get, list, create, patch, update, delete]},
			{apiGroups: [""], resources: [secrets], verbs: [get, list, create, delete]},
			{apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update, delete]}`
	)
	w.named("setup").apply(configMap("setup", ""))
	config := rest.CopyConfig(cluster.Config)
	config.Impersonate.UserName = w.ns + "-" + name
	w.grant(config, w.state(), name, stateRules)
	w.grant(config, w.ns, name, rules)
	return w.via(config)
}

// grant gives a user rules in a namespace, and returns once they count.
func (w *world) grant(user *rest.Config, namespace, name, rules string) {
	w.Helper()
	w.create(
		in(namespace, `{apiVersion: `+rbac+`, kind: Role, metadata: {name: `+name+`}, rules: [{apiGroups: [""], resources: [limitranges], verbs: [list]}, `+rules+`]}`),
		in(namespace, `{apiVersion: `+rbac+`, kind: RoleBinding, metadata: {name: `+name+`},
			roleRef: {kind: Role, name: `+name+`}, subjects: [{kind: User, name: `+user.Impersonate.UserName+`}]}`))
	client := kubernetes.NewForConfigOrDie(user)
	w.eventually("the rights count", func() bool {
		_, err := client.CoreV1().LimitRanges(namespace).List(w.Context(), metav1.ListOptions{})
		return err == nil
	})
}

func TestNarrowRightsAreEnough(t *testing.T) {
	w := newWorld(t).asUser("dev", `{apiGroups: ["", apps], resources: [configmaps, deployments], verbs: [get, create, patch, delete]}`)
	web := func(image string) string { return workload{image: image, spec: "replicas: 2"}.String() }
	w.converges(list(configMap("a", ""), configMap("b", ""), web("app:1")), "created ConfigMap/a", "created ConfigMap/b", "created Deployment/web")
	w.converges(list(configMap("a", ""), web("app:2")), "updated Deployment/web", "deleted ConfigMap/b")
	w.equal("health", "ready", string(w.status().Health))
	w.changed(w.uninstall(), "deleted ConfigMap/a", "deleted Deployment/web")
}

func TestMissingRightsChangeNothing(t *testing.T) {
	admin := newWorld(t)
	w := admin.asUser("dev", `{apiGroups: [""], resources: [configmaps], verbs: [get, list, create, patch]},
		{apiGroups: [""], resources: [services, serviceaccounts], verbs: [get]},
		{apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: ["get", "create", "patch"]}`)
	a := configMap("a", "a: new")
	w.refuses(list(a, service("x", "{port: 80}"), service("z", "{port: 80}")), "you lack the right to create services in $NS, patch services in $NS;")
	w.refuses(list(a, secret("x", "")), `cannot get resource "secrets"`, "ask an administrator")
	w.refuses(list(a, `{apiVersion: `+rbac+`, kind: Role, metadata: {name: x}, rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}]}`),
		"Role $NS/x", "not currently held")

	w.apply(configMap("a", ""), configMap("b", ""))
	w.refuses(list(a), "you lack the right to delete configmaps in $NS;")

	reader := rest.CopyConfig(cluster.Config)
	reader.Impersonate.UserName = w.ns + "-reader"
	w.grant(reader, w.state(), "reader", `{apiGroups: ["*"], resources: ["*"], verbs: [get, list]}`)
	w.grant(reader, w.ns, "reader", `{apiGroups: [""], resources: [configmaps], verbs: [get, list]}`)
	w.via(reader).refuses(list(a, configMap("b", "")), "create leases.coordination.k8s.io in $NS-state", "patch configmaps in $NS")
	w.edit("ConfigMap/a", `{metadata: {labels: null}}`)
	w.says(w.via(reader).status().Objects[0].Drift, "could not be checked")
}

// A dead aggregated API stalls every namespace's deletion, so it gets a cluster of its own.
func TestDeadAPIService(t *testing.T) {
	w := worldIn(t, ownCluster(t).Config)
	const api = `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.dead.example.com},
		spec: {group: dead.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 1, service: {namespace: $NS, name: absent}}}`
	_, err := w.named("dead").applyUntil("is not present", api)
	w.failed(err, "APIService v1.dead.example.com is unavailable")
	const thing = `{apiVersion: dead.example.com/v1, kind: Thing, metadata: {name: x}}`
	w.eventually("discovery lists it", func() bool {
		_, err := w.try(thing)
		return strings.Contains(err.Error(), "the API dead.example.com/v1 is down")
	})

	conf := configMap("conf", "")
	w.converges(list(conf, namespace("$NS-own")), "created ConfigMap/conf", "created Namespace/$NS-own")
	// Nobody can tell what of the dead API's the namespace holds.
	result := w.converges(list(conf), "kept Namespace/$NS-own")
	w.says(w.change(result, "Namespace/$NS-own").Note, "dead.example.com/v1 is down")
	w.changed(w.named("dead").uninstall(), "deleted APIService/v1.dead.example.com")
}
