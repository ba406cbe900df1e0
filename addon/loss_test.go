package addon_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/client-go/rest"

	"github.com/fitout-dev/fitout/addon"
)

// These tests hold the promise that pruning and deleting lose nothing unasked.

func TestEmptyOrUnrelatedRenderIsRefused(t *testing.T) {
	w := newWorld(t)
	w.refuses(nil, "app has no objects", "--allow-prune-all")
	w.apply(configMap("a", ""), configMap("b", ""))
	// An object that merely bears the labels does not count as one that stays.
	w.create(withMeta(configMap("stray", ""), "labels: {fitout.dev/addon: app, fitout.dev/state-namespace: $NS-state}"))

	w.refuses(nil, "--allow-prune-all")
	w.refuses(list(configMap("stray", "")), "keeps none of the objects of app", "ConfigMap $NS/a and 1 more")
	w.refuses(list(in("$NS-typo", configMap("a", "")), in("$NS-typo", configMap("b", ""))), "keeps none")

	w.with(allowPruneAll).converges(list(configMap("c", "")), "created ConfigMap/c", "deleted ConfigMap/a", "deleted ConfigMap/b")
	w.with(allowPruneAll).converges(nil, "deleted ConfigMap/c")
	w.exist("ConfigMap/stray")
}

func TestBrokenObjectPrunesNothing(t *testing.T) {
	w := newWorld(t)
	w.apply(configMap("a", ""), configMap("b", ""))
	w.with(allowPruneAll, deleteData).refuses(list(configMap("a", ""), `{apiVersion: v1, kind: ConfigMap}`), "has no name")
}

func TestDataIsKept(t *testing.T) {
	w := newWorld(t)
	stays := configMap("stays", "")
	key := withMeta(secret("ca", "key: private"), `annotations: {fitout.dev/holds-data: "true"}`)
	w.apply(stays, volume, claim("data"), crd(size), widget("ours", ""), namespace("$NS-shared"), key)
	w.create(widget("theirs", ""), in("$NS-shared", secret("theirs", "")))

	kept := list("PersistentVolume/$NS", "PersistentVolumeClaim/data", widgetCRD, "Namespace/$NS-shared", "Secret/ca")
	outcomes := func(action string, more ...string) []string {
		for _, ref := range kept {
			more = append(more, action+" "+ref)
		}
		return more
	}
	w.changed(w.diff(stays), outcomes("kept", "deleted Widget/ours")...)
	result := w.converges(list(stays), outcomes("kept", "deleted Widget/ours")...)
	w.says(w.change(result, widgetCRD).Note, "Widget $NS/theirs", "--delete-data")
	w.says(w.change(result, "Namespace/$NS-shared").Note, "Secret $NS-shared/theirs")
	w.exist(append(kept, "Widget/theirs", "Secret/$NS-shared/theirs")...)
	if got := w.status().Kept; len(got) != len(kept) {
		t.Errorf("status lists as kept: %v", got)
	}

	w.with(deleteData).converges(list(stays), outcomes("deleted")...)
	w.gone(kept...)
}

func TestWhatHoldsOnlyOurOwnIsPruned(t *testing.T) {
	w := newWorld(t)
	stays := configMap("stays", "")
	w.apply(stays, crd(size), namespace("$NS-own"), in("$NS-own", widget("one", "")),
		in("$NS-own", workload{}.String()), in("$NS-own", service("web", "{port: 80}")))
	w.converges(list(stays), "deleted Widget/one", "deleted "+widgetCRD, "deleted Deployment/web", "deleted Service/web", "deleted Namespace/$NS-own")
	w.gone(widgetCRD, "Namespace/$NS-own")
}

func TestNamespaceStaysForOurOwnKeptClaim(t *testing.T) {
	w := newWorld(t)
	objects := list(namespace("$NS-db"), volume, in("$NS-db", claim("data")), in("$NS-db", configMap("conf", "")))
	w.apply(objects...)
	uid := w.uid("PersistentVolumeClaim/$NS-db/data")
	w.changed(w.uninstall(), "kept Namespace/$NS-db", "kept PersistentVolume/$NS", "kept PersistentVolumeClaim/data", "deleted ConfigMap/conf")
	w.gone(w.record())

	// Installing again finds the data where it was.
	result := w.converges(objects, "created ConfigMap/conf")
	w.says(strings.Join(result.Notices, ""), "3 of the objects were left by an earlier app")
	w.has("PersistentVolumeClaim/$NS-db/data", ".metadata.uid", uid)
}

func TestNamespaceOfAnotherAddonStays(t *testing.T) {
	w := newWorld(t)
	w.apply(namespace("$NS-shared"))
	w.named("tenant").apply(in("$NS-shared", configMap("conf", "")))
	w.changed(w.uninstall(), "kept Namespace/$NS-shared")
	w.exist("Namespace/$NS-shared", "ConfigMap/$NS-shared/conf")
}

func TestWhatDeclaredObjectsLiveInIsNeverPruned(t *testing.T) {
	w := newWorld(t)
	one := in("$NS-own", widget("one", ""))
	w.apply(namespace("$NS-own"), crd(size), one)
	w.with(deleteData).converges(list(one), "kept Namespace/$NS-own", "kept "+widgetCRD)
	w.exist("Widget/$NS-own/one")
}

func TestDataThatArrivesDuringTheApplyIsKept(t *testing.T) {
	w := newWorld(t)
	w.apply(configMap("conf", "a: old"), namespace("$NS-own"))
	w.before(http.MethodPatch, "/configmaps/conf", func() { w.create(in("$NS-own", secret("late", ""))) }).
		converges(list(configMap("conf", "a: new")), "updated ConfigMap/conf", "kept Namespace/$NS-own")
}

func TestOwnerOfAClaimIsKept(t *testing.T) {
	w := newWorld(t)
	stays := list(crd(size), volume)
	db := workload{kind: "StatefulSet", name: "db", spec: `persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete},
		volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: $NS, resources: {requests: {storage: 1Gi}}}}]`}
	w.apply(append(stays, db.String(), workload{kind: "StatefulSet", name: "cache"}.String(), widget("cluster", ""), configMap("parent", ""))...)
	w.eventually("the claim has its owner", func() bool {
		return w.field("PersistentVolumeClaim/data-db-0", ".metadata.ownerReferences[*].kind") == "StatefulSet"
	})
	// As a database operator would: its resource owns something that owns the claim.
	w.create(withMeta(configMap("between", ""), "ownerReferences: [{apiVersion: $NS.example.com/v1, kind: Widget, name: cluster, uid: "+w.uid("Widget/cluster")+"}]"))
	w.create(withMeta(claim("wal"), "ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: between, uid: "+w.uid("ConfigMap/between")+"}]"))
	w.create(withMeta(claim("child"), "ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: parent, uid: "+w.uid("ConfigMap/parent")+"}]"))

	result := w.converges(stays, "kept ConfigMap/parent", "kept StatefulSet/db", "kept Widget/cluster", "deleted StatefulSet/cache")
	w.says(w.change(result, "Widget/cluster").Note, "PersistentVolumeClaim $NS/wal")
}

func TestSystemNamespacesAreNeverDeleted(t *testing.T) {
	w := newWorld(t)
	// The add-on's namespace must not rename these, nor land on them.
	w.with(adopt).apply(in("elsewhere", namespace("kube-node-lease")), namespace("$NS-state"), configMap("conf", ""))
	w.changed(w.with(deleteData).uninstall(), "kept Namespace/kube-node-lease", "kept Namespace/$NS-state", "deleted ConfigMap/conf")
	w.exist("Namespace/kube-node-lease", "Namespace/$NS-state")
}

func TestChildrenThatCopiedOurLabelsStay(t *testing.T) {
	w := newWorld(t)
	web := service("web", "{port: 80}")
	w.apply(web, configMap("dropped", ""))
	w.eventually("the Endpoints have our labels", func() bool {
		return w.find("Endpoints/web") != nil && w.field("Endpoints/web", `.metadata.labels.fitout\.dev/addon`) == "app"
	})
	w.create(withMeta(configMap("copy", ""), "labels: {fitout.dev/addon: app, fitout.dev/state-namespace: $NS-state}"))
	uid := w.uid("Endpoints/web")

	w.converges(list(web), "deleted ConfigMap/dropped")
	w.has("Endpoints/web", ".metadata.uid", uid)
	w.refuses(list(web, configMap("copy", "")), "ConfigMap $NS/copy", "--adopt")
	w.uninstall()
	w.exist("ConfigMap/copy")
}

func TestObjectThatTookOursPlaceIsNotPruned(t *testing.T) {
	w := newWorld(t)
	stays := configMap("stays", "")
	replace := func(name string) {
		w.remove("ConfigMap/" + name)
		w.create(withMeta(configMap(name, "theirs: x"), "labels: {fitout.dev/addon: app, fitout.dev/state-namespace: $NS-state}"))
	}
	w.apply(stays, configMap("early", ""), configMap("late", ""))
	replace("early")
	// Only the precondition on the request can save this one.
	result := w.before(http.MethodDelete, "/configmaps/late", func() { replace("late") }).apply(stays)
	if action := w.change(result, "ConfigMap/early").Action; action != addon.Released {
		t.Errorf("the replaced object is %s", action)
	}
	w.settled(stays)
	w.exist("ConfigMap/early", "ConfigMap/late")
}

func TestOldConfigOutlivesItsPods(t *testing.T) {
	w := newWorld(t)
	w.apply(configMap("conf-1", ""), mounting("conf-1", ""))

	stuck := list(configMap("conf-2", ""), mounting("conf-2", "app:missing"))
	result, err := w.applyUntil("cannot pull", stuck...)
	w.failed(err, "cannot pull the image app:missing")
	w.changed(result, "created ConfigMap/conf-2", "updated Deployment/web", "held ConfigMap/conf-1")
	w.says(w.change(w.with(noWait).apply(stuck...), "ConfigMap/conf-1").Note, "still uses it")
	w.exist("ConfigMap/conf-1")

	w.converges(list(configMap("conf-2", ""), mounting("conf-2", "")), "updated Deployment/web", "deleted ConfigMap/conf-1")
}

func TestRefusedDeletionStaysOnRecord(t *testing.T) {
	w := newWorld(t)
	stays := configMap("stays", "")
	w.apply(stays, configMap("stubborn", ""))
	hook := w.police(denyReal(admissionv1.Delete, "stubborn"))
	_, err := w.try(stays)
	w.failed(err, "ConfigMap $NS/stubborn: it could not be deleted", "not today")
	_, err = w.engine.Delete(t.Context(), w.name, w.opts)
	w.failed(err, "ConfigMap $NS/stubborn")
	w.exist(w.record())

	hook.off.Store(true)
	w.converges(list(stays), "created ConfigMap/stays", "deleted ConfigMap/stubborn")
}

func TestFinalizersRunBeforeTheirControllerGoes(t *testing.T) {
	w := newWorld(t)
	w.apply(crd(size), workload{name: "controller"}.String(), widget("one", ""))
	w.edit("Widget/one", `{metadata: {finalizers: [example.com/cleanup]}}`)

	ctx, opts := w.cancelAt("example.com/cleanup")
	_, err := w.engine.Delete(ctx, w.name, opts)
	w.failed(err, "Widget $NS/one: its deletion waits for the finalizer example.com/cleanup")
	w.exist("Deployment/controller", widgetCRD)
	w.says(w.status().Reason, "being deleted")

	w.whenWaiting("example.com/cleanup", func() { w.edit("Widget/one", `{metadata: {finalizers: null}}`) }).uninstall()
	w.gone("Deployment/controller", widgetCRD, w.record(), w.lease())
	if left := w.names("Secret", w.state()); left != nil {
		t.Errorf("state is left behind: %q", left)
	}
}

func TestImmutableChanges(t *testing.T) {
	frozen := func(manifest string) string { return withField(manifest, "immutable: true") }
	allowed := func(manifest string) string { return withMeta(manifest, `annotations: {fitout.dev/recreate: "true"}`) }
	web := workload{name: "x"}.String()
	moved := strings.ReplaceAll(web, "app: x", "app: other")
	exposed := func(clusterIP string) string {
		return allowed(strings.Replace(service("x", "{port: 80, nodePort: 30007}"), "spec: {", "spec: {type: NodePort, clusterIP: "+clusterIP+", ", 1))
	}
	shared := strings.Replace(claim("x"), "ReadWriteOnce", "ReadWriteMany", 1)

	for name, test := range map[string]struct {
		ref, before, after string
		option             func(*addon.Options)
		refusal            string
	}{
		"binding":                  {ref: "RoleBinding/x", before: binding("view"), after: binding("edit")},
		"immutable ConfigMap":      {ref: "ConfigMap/x", before: frozen(configMap("x", "a: b")), after: frozen(configMap("x", "a: c"))},
		"thawed Secret":            {ref: "Secret/x", before: frozen(secret("x", "a: b")), after: secret("x", "a: c")},
		"Secret's type":            {ref: "Secret/x", before: secret("x", "a: b"), after: withField(secret("x", "a: b"), "type: example.com/x"), refusal: "fitout.dev/recreate"},
		"selector":                 {ref: "Deployment/x", before: web, after: moved, refusal: "spec.selector cannot be changed"},
		"selector, annotated":      {ref: "Deployment/x", before: web, after: allowed(moved)},
		"annotated but invalid":    {ref: "Deployment/x", before: web, after: allowed(strings.Replace(moved, `"app:1"`, `""`, 1)), refusal: "image: Required"},
		"annotated, only invalid":  {ref: "Deployment/x", before: web, after: allowed(strings.Replace(web, `"app:1"`, `""`, 1)), refusal: "image: Required"},
		"invalid Job":              {ref: "Job/x", before: workload{kind: "Job", name: "x"}.String(), after: workload{kind: "Job", name: "x", container: "ports: [{containerPort: 99999}]"}.String(), refusal: "containerPort"},
		"Service with a node port": {ref: "Service/x", before: exposed("198.19.0.7"), after: exposed("198.19.0.8")},
		"claim":                    {ref: "PersistentVolumeClaim/x", before: claim("x"), after: shared, option: deleteData, refusal: "fitout.dev/recreate"},
		"claim, annotated":         {ref: "PersistentVolumeClaim/x", before: claim("x"), after: allowed(shared), refusal: "--delete-data"},
		"claim, with both":         {ref: "PersistentVolumeClaim/x", before: claim("x"), after: allowed(shared), option: deleteData},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t).with(noWait)
			w.apply(test.before)
			uid := w.uid(test.ref)
			if test.option != nil {
				w = w.with(test.option)
			}
			if test.refusal != "" {
				w.refuses(list(test.after), test.refusal)
				return
			}
			w.converges(list(test.after), "recreated "+test.ref)
			if w.uid(test.ref) == uid {
				t.Error("the UID is the same")
			}
		})
	}
}

func TestConfigFrozenByHandIsNotRecreated(t *testing.T) {
	w := newWorld(t)
	w.apply(configMap("conf", "a: b"))
	w.edit("ConfigMap/conf", `{immutable: true, data: {mine: x}}`)
	w.refuses(list(configMap("conf", "a: c")), "data cannot be changed")
}

func TestOwnerOfOtherDataIsKept(t *testing.T) {
	w := newWorld(t)
	stays := configMap("stays", "")
	w.apply(stays, configMap("issuer", ""), `{apiVersion: `+rbac+`, kind: ClusterRole, metadata: {name: $NS}}`, namespace("$NS-parent"))
	w.create(
		withMeta(namespace("$NS-child"), `ownerReferences: [{apiVersion: v1, kind: Namespace, name: $NS-parent, uid: `+w.uid("Namespace/$NS-parent")+`}]`),
		withMeta(secret("key", ""), `annotations: {fitout.dev/holds-data: "true"}, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: issuer, uid: `+w.uid("ConfigMap/issuer")+`}]`),
		withMeta(namespace("$NS-tenant"), `ownerReferences: [{apiVersion: `+rbac+`, kind: ClusterRole, name: $NS, uid: `+w.uid("ClusterRole/$NS")+`}]`))
	w.converges(list(stays), "kept ConfigMap/issuer", "kept ClusterRole/$NS", "kept Namespace/$NS-parent")
}

func TestOwnerOfADeclaredObjectIsKept(t *testing.T) {
	w := newWorld(t)
	stays := configMap("stays", "")
	w.apply(stays, configMap("parent", ""))
	child := withMeta(configMap("child", ""), "ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: parent, uid: "+w.uid("ConfigMap/parent")+"}]")
	w.with(deleteData).converges(list(stays, child), "created ConfigMap/child", "kept ConfigMap/parent")
}

func TestLikelyOwnerIsKeptIfItsDependentsAreOutOfSight(t *testing.T) {
	w := newWorld(t).asUser("dev", `{apiGroups: [apps], resources: [statefulsets], verbs: [get, create, patch, delete]},
		{apiGroups: [""], resources: [persistentvolumeclaims, configmaps], verbs: [list]}`)
	w.apply(workload{kind: "StatefulSet", name: "db"}.String())
	result := w.uninstall()
	w.changed(result, "kept StatefulSet/db")
	w.says(result.Changes[0].Note, `cannot list resource "secrets"`)
}

func TestScalingDownDeletesNoClaimUnasked(t *testing.T) {
	w := newWorld(t).with(noWait)
	db := workload{kind: "StatefulSet", name: "db", spec: `replicas: 1, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete},
		volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]`}.String()
	w.apply(db)
	w.edit("StatefulSet/db", `{spec: {replicas: 2}}`)
	w.refuses(list(db), "it would drop some of the pods 0 to 1", "--delete-data")
	w.refuses(list(strings.Replace(db, "replicas: 1", "replicas: 2, ordinals: {start: 1}", 1)), "it would drop some of the pods 0 to 1")
	w.with(deleteData).converges(list(db), "repaired StatefulSet/db")
}

func TestKeptWorkloadKeepsItsConfig(t *testing.T) {
	w := newWorld(t)
	db := workload{name: "db", container: "envFrom: [{secretRef: {name: password}}]"}.String()
	w.apply(withMeta(db, `annotations: {fitout.dev/holds-data: "true"}`), secret("password", ""), secret("other", ""))
	w.changed(w.uninstall(), "kept Deployment/db", "kept Secret/password", "deleted Secret/other")
}

func TestFailedCheckIsNoReasonToForget(t *testing.T) {
	w := newWorld(t)
	w.apply(configMap("conf", ""))
	config := rest.CopyConfig(w.config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(req *http.Request) (*http.Response, error) {
			if strings.HasSuffix(req.URL.Path, "/persistentvolumeclaims") {
				return nil, errors.New("the leader changed")
			}
			return next.RoundTrip(req)
		})
	})
	_, err := w.via(config).engine.Delete(t.Context(), w.name, w.opts)
	w.failed(err, "checking what would be lost with ConfigMap $NS/conf")
	w.changed(w.uninstall(), "deleted ConfigMap/conf")
}

func TestPodsReplacedByHandKeepTheirConfig(t *testing.T) {
	w := newWorld(t)
	db := func(conf, image string) []string {
		return list(configMap(conf, ""), workload{
			kind: "StatefulSet", name: "db", image: image, spec: "updateStrategy: {type: OnDelete}", container: "envFrom: [{configMapRef: {name: " + conf + "}}]",
		}.String())
	}
	w.apply(db("conf-1", "")...)
	w.changed(w.apply(db("conf-2", "app:crash")...), "created ConfigMap/conf-2", "updated StatefulSet/db", "held ConfigMap/conf-1")
	w.says(w.condition("Ready"), "False", "PrunePending")
	w.remove("Pod/db-0")
	w.eventually("the crash shows", func() bool { return strings.Contains(w.status().Objects[1].Reason, "exited with code 1") })
}

func TestNodeIsNeverDeleted(t *testing.T) {
	w := newWorld(t)
	w.with(adopt).apply(`{apiVersion: v1, kind: Node, metadata: {name: node-1, labels: {example.com/rack: a}}}`)
	w.changed(w.with(deleteData).uninstall(), "kept Node/node-1")
}
