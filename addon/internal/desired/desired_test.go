package desired_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"

	"github.com/fitout-dev/fitout/addon/internal/desired"
	"github.com/fitout-dev/fitout/addon/internal/plan"
	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/object"
)

func TestMain(m *testing.M) {
	// A default, which -rapid.seed overrides.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// parse reads the inside of a YAML flow map.
func parse(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	u := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte("{"+text+"}"), &u.Object); err != nil {
		t.Fatal(err)
	}
	return u
}

const (
	configMap = "apiVersion: v1, kind: ConfigMap, "
	secret    = "apiVersion: v1, kind: Secret, metadata: {name: login}, "
	role      = "apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, "
	webhooks  = "apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: hook}, "
	widget    = "apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, "

	settings = configMap + "metadata: {name: settings}, data: {a: b}"
	template = `template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web,
		envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: login}}]}]}}`
	web = "apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {" + template + "}"
	job = "apiVersion: batch/v1, kind: Job, metadata: {name: job}, spec: {" + template + "}"
	crd = `apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
		spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v0, served: false},
		{name: v1, served: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer}}}}}}}]}`
)

// app has an object in each stage, in the order of applying.
var app = []string{
	crd,
	settings,
	"apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}}",
	"apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: b}, roleRef: {kind: Role, name: r}",
	web,
	job,
	webhooks + "webhooks: [{name: a.example.com, clientConfig: {service: {namespace: ns, name: web}}}]",
	widget + "spec: {size: 1}",
}

func input(t *testing.T, texts ...string) desired.Input {
	t.Helper()
	in := desired.Input{Namespace: "ns", Salt: "salt", Namespaced: func(kind schema.GroupKind) (bool, bool) {
		return !slices.Contains([]schema.GroupKind{object.CRD, object.ClusterRole, object.ValidatingWebhooks}, kind), object.BuiltIn(kind.Group)
	}}
	for _, text := range texts {
		in.Objects = append(in.Objects, object.Object{Unstructured: parse(t, text)})
	}
	return in
}

func build(t *testing.T, in desired.Input) *desired.Set {
	t.Helper()
	set, err := desired.Build(in)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// last returns the object that is applied last.
func last(t *testing.T, in desired.Input) *desired.Object {
	t.Helper()
	objects := build(t, in).Objects
	return objects[len(objects)-1]
}

func TestNormalForm(t *testing.T) {
	const bare = configMap + "metadata: {name: a, namespace: ns}"
	for _, tt := range []struct{ name, in, want string }{
		{"the default namespace", configMap + "metadata: {name: a}", bare},
		{"its own namespace", configMap + "metadata: {name: a, namespace: own}", configMap + "metadata: {name: a, namespace: own}"},
		{"no namespace at cluster scope", role + "metadata: {name: a, namespace: ns}", role + "metadata: {name: a}"},
		{"empty metadata", configMap + "metadata: {name: a, labels: {}, annotations: null}", bare},
		{
			"a dump from a cluster",
			configMap + `status: {}, metadata: {name: a, uid: u, resourceVersion: "1", labels: {fitout.dev/addon: other, fitout.dev/state-namespace: other},
				annotations: {kubectl.kubernetes.io/last-applied-configuration: copy}}`,
			bare,
		},
		{
			"stringData, which wins",
			secret + "data: {a: b2xk, b: b2xk}, stringData: {a: new}",
			"apiVersion: v1, kind: Secret, metadata: {name: login, namespace: ns}, data: {a: bmV3, b: b2xk}",
		},
		{"aggregated rules", role + "metadata: {name: a}, aggregationRule: {}, rules: []", role + "metadata: {name: a}, aggregationRule: {}"},
		{
			"a placeholder for a CA",
			webhooks + `webhooks: [{clientConfig: {caBundle: ""}}, {clientConfig: {caBundle: Y2E=}}]`,
			webhooks + "webhooks: [{clientConfig: {}}, {clientConfig: {caBundle: Y2E=}}]",
		},
	} {
		got := last(t, input(t, tt.in))
		if diff := cmp.Diff(parse(t, tt.want), got.Decode()); diff != "" || got.Hash != last(t, input(t, tt.want)).Hash {
			t.Errorf("%s: the hash differs, or the object (-want +got):\n%s", tt.name, diff)
		}
	}
}

func TestOrderAndNeeds(t *testing.T) {
	set := build(t, input(t, app...))
	var got []string
	for _, o := range set.Objects {
		got = append(got, fmt.Sprint(o.ID, o.Needs))
	}
	want := []string{
		"CustomResourceDefinition widgets.example.com []",
		"ConfigMap ns/settings [Namespace ns]",
		"Service ns/web [Namespace ns]",
		"RoleBinding ns/b [Namespace ns Role ns/r]",
		"Deployment ns/web [Namespace ns ConfigMap ns/settings Secret ns/login ServiceAccount ns/default]",
		"Job ns/job [Namespace ns ConfigMap ns/settings Secret ns/login ServiceAccount ns/default]",
		"ValidatingWebhookConfiguration hook [Service ns/web Deployment ns/web]",
		"Widget ns/w [Namespace ns CustomResourceDefinition widgets.example.com]",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestDigestIgnoresOrderAndRepeats(t *testing.T) {
	want := build(t, input(t, app...)).Digest
	rapid.Check(t, func(r *rapid.T) {
		repeats := rapid.SliceOfN(rapid.SampledFrom(app), 0, 3).Draw(r, "repeats")
		shuffled := rapid.Permutation(slices.Concat(app, repeats)).Draw(r, "objects")
		if got := build(t, input(t, shuffled...)).Digest; got != want {
			r.Errorf("got %s, want %s", got, want)
		}
	})
	for i := range app {
		if build(t, input(t, slices.Delete(slices.Clone(app), i, i+1)...)).Digest == want {
			t.Errorf("the digest does not cover %s", app[i])
		}
	}
}

// A revision is stored without our marks, but users also apply what they dumped.
func TestBodyBuildsToTheSameSet(t *testing.T) {
	want, again := build(t, input(t, app...)), input(t)
	for _, o := range want.Objects {
		again.Objects = append(again.Objects, object.Object{Unstructured: o.Body(plan.Owner{StateNamespace: "state", Name: "app"}, plan.Pin{})})
	}
	if got := build(t, again); got.Digest != want.Digest {
		t.Errorf("got the digest %s, want %s", got.Digest, want.Digest)
	}
}

func TestWhatRollsAWorkload(t *testing.T) {
	const login = secret + "stringData: {key: old}"
	before := last(t, input(t, web, settings, login))
	for _, tt := range []struct {
		name   string
		config []string
		rolls  bool
	}{
		{"a ConfigMap's data", []string{configMap + "metadata: {name: settings}, data: {a: c}", login}, true},
		{"a Secret's data", []string{settings, secret + "stringData: {key: new}"}, true},
		{"its account", []string{settings, login, "apiVersion: v1, kind: ServiceAccount, metadata: {name: default}, imagePullSecrets: [{name: a}]"}, true},
		{"labels", []string{configMap + "metadata: {name: settings, labels: {a: b}}, data: {a: b}", login}, false},
		{"another spelling", []string{settings, secret + "data: {key: b2xk}"}, false},
		{"config that it does not use", []string{settings, login, configMap + "metadata: {name: settings, namespace: other}, data: {a: c}"}, false},
	} {
		after := last(t, input(t, append(tt.config, web)...))
		if (after.Config != before.Config) != tt.rolls || (after.Hash != before.Hash) != tt.rolls {
			t.Errorf("%s: want rolls to be %t", tt.name, tt.rolls)
		}
	}
	salted := input(t, web, settings, login)
	salted.Salt = "other"
	if last(t, salted).Config == before.Config {
		t.Error("the hash is not salted")
	}
}

func TestStamp(t *testing.T) {
	used := last(t, input(t, web, settings))
	for _, tt := range []struct {
		name string
		o    *desired.Object
		pin  plan.Pin
		want string
	}{
		{"a workload with config", used, plan.Pin{}, used.Config},
		{"one that was taken over", used, plan.Pin{Config: used.Config}, ""},
		{"whose config has changed since", used, plan.Pin{Config: "old", Stamp: "older"}, used.Config},
		{"one with only others' config", last(t, input(t, web)), plan.Pin{}, ""},
		{"a Job, which would run again", last(t, input(t, job, settings)), plan.Pin{}, ""},
	} {
		pods := object.PodTemplate(tt.o.Body(plan.Owner{}, tt.pin))
		if got := object.String(pods, "metadata", "annotations", v1alpha1.AnnotationConfigHash); got != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
}

func TestIgnore(t *testing.T) {
	plain := last(t, input(t, web))
	for ignore, selects := range map[desired.Ignore]bool{
		{}: true, {Kind: "Deployment", Namespace: "ns", Name: "web"}: true,
		{Kind: "Job"}: false, {Namespace: "other"}: false, {Name: "other"}: false,
	} {
		ignore.Path = "spec.replicas"
		in := input(t, web)
		in.Ignore = []desired.Ignore{ignore}
		if got := last(t, in); (len(got.Ignore) == 1) != selects || (got.Hash != plain.Hash) != selects {
			t.Errorf("%+v: got the paths %v and the hash %s, which was %s", ignore, got.Ignore, got.Hash, plain.Hash)
		}
	}
}

func TestOwnCRD(t *testing.T) {
	for spec, want := range map[string]string{"{size: 1}": "<nil>", "{sise: 1}": "unknown field spec.sise;"} {
		set := build(t, input(t, crd, widget+"spec: "+spec))
		instance := set.Objects[1]
		own := set.CRDs[instance.ID.GroupKind()]
		if got := fmt.Sprint(own.Check(instance)); !strings.HasPrefix(got, want) || !slices.Equal(own.Versions(), []string{"v1"}) {
			t.Errorf("%s: got %q at %v, want %q at v1", spec, got, own.Versions(), want)
		}
	}
}

func TestShape(t *testing.T) {
	shape := func(spec string) string { return last(t, input(t, widget+"spec: "+spec)).Shape() }
	for spec, same := range map[string]bool{"{a: [2]}": true, "{b: [1]}": false, `{a: ["1"]}`: false, "{a: 1}": false, "{a: [1], b: null}": false} {
		if got := shape(spec) == shape("{a: [1]}"); got != same {
			t.Errorf("%s: same is %t", spec, got)
		}
	}
}
