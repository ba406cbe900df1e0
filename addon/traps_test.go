package addon_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/types"
)

// These tests are the ways in which a plain server-side apply goes wrong.

// Drift that leaves our managedFields entry as it was.

func TestStringDataIsOwnedAsData(t *testing.T) {
	w := newWorld(t)
	w.apply(secret("token", "a: one, dropped: x"))
	w.edit("Secret/token", `{data: {a: dHdv}}`)
	w.converges(list(secret("token", "a: one, dropped: x")), "repaired Secret/token")
	w.converges(list(secret("token", "a: one")), "updated Secret/token")
	w.has("Secret/token", ".data", `{"a":"b25l"}`)
}

func TestStringDataAppliedOverOurData(t *testing.T) {
	w := newWorld(t)
	w.apply(secret("token", "a: one"))
	w.applyAs("someone", secret("token", "a: two"))
	w.converges(list(secret("token", "a: one")), "repaired Secret/token")
	w.has("Secret/token", ".data.a", "b25l")
}

func TestReorderedLists(t *testing.T) {
	w := newWorld(t)
	web := workload{
		container: "env: [{name: A, value: a}, {name: B, value: $(A)}]",
		pod:       "initContainers: [{name: first, image: x}, {name: second, image: x}]",
	}.String()
	w.apply(web)
	for _, path := range []string{"/spec/template/spec/containers/0/env", "/spec/template/spec/initContainers"} {
		w.jsonPatch("Deployment/web", fmt.Sprintf(`[{"op": "move", "from": "%s/1", "path": "%[1]s/0"}]`, path))
		w.converges(list(web), "repaired Deployment/web")
	}
	w.has("Deployment/web", container+".env[*].name", "A B")
	w.has("Deployment/web", podSpec+".initContainers[*].name", "first second")
}

func TestSomeoneAppliesUnderOurName(t *testing.T) {
	w := newWorld(t)
	conf := configMap("conf", "a: b")
	forged := withMeta(configMap("conf", "a: forged"), "labels: {fitout.dev/addon: app, fitout.dev/state-namespace: $NS-state}")
	w.apply(conf)
	w.applyAs("fitout", forged) // as a rule within the same second
	w.converges(list(conf), "repaired ConfigMap/conf")

	// With another manager's later write for cover, only the entry's time tells.
	const ourTime = `.metadata.managedFields[?(@.manager=="fitout")].time`
	settledAt, round := w.field("ConfigMap/conf", ourTime), 0
	w.eventually("the time has moved", func() bool {
		round++
		w.applyAs("fitout", strings.Replace(forged, "forged", fmt.Sprint("forged", round), 1))
		return w.field("ConfigMap/conf", ourTime) != settledAt
	})
	w.edit("ConfigMap/conf", `{data: {mine: x}}`)
	w.converges(list(conf), "repaired ConfigMap/conf")
}

func TestCRDChangeReappliesItsInstances(t *testing.T) {
	const (
		items  = "items: {type: object, required: [name], properties: {name: {type: string}, value: {type: string}}}"
		atomic = "parts: {type: array, " + items + "}"
		keyed  = "parts: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], " + items + "}"
	)
	t.Run("a list's type", func(t *testing.T) {
		w := newWorld(t)
		one := widget("one", "parts: [{name: a, value: x}]")
		w.apply(crd(atomic), one)
		w.log.take()
		w.apply(crd(keyed), one)
		w.says(strings.Join(describe(filter(w.log.take(), isWrite)), "\n"), "/widgets/one")
		w.eventually("the instance is owned item by item", func() bool {
			w.apply(crd(keyed), one)
			return strings.Contains(w.field("Widget/one", ".metadata.managedFields"), "k:{")
		})
		w.edit("Widget/one", `{spec: {parts: [{name: a, value: theirs}, {name: b}]}}`)
		w.converges(list(crd(keyed), one), "repaired Widget/one")
		w.has("Widget/one", ".spec.parts", `[{"name":"a","value":"x"},{"name":"b"}]`)
	})
	t.Run("another add-on's CRD prunes a field", func(t *testing.T) {
		w := newWorld(t)
		crds, one := w.named("crds"), widget("one", "size: 1, colour: red")
		crds.apply(crd(size + ", colour: {type: string}"))
		w.apply(one)
		crds.apply(crd(size))
		w.eventually("the field is pruned", func() bool { return w.field("Widget/one", ".spec.colour") == "" })
		w.refuses(list(one), "Widget $NS/one: unknown field spec.colour")
	})
}

func TestFinalizerHoldsADeletedObject(t *testing.T) {
	w := newWorld(t)
	conf := configMap("conf", "a: b")
	w.apply(conf)
	uid := w.uid("ConfigMap/conf")
	w.edit("ConfigMap/conf", `{metadata: {finalizers: [example.com/hold]}}`)
	w.remove("ConfigMap/conf")
	w.says(w.status().Objects[0].Reason, "example.com/hold")
	w.equal("health", "missing", string(w.status().Health))

	_, err := w.applyUntil("example.com/hold", conf)
	w.failed(err, "ConfigMap $NS/conf: its deletion waits for the finalizer example.com/hold")
	w.whenWaiting("example.com/hold", func() { w.edit("ConfigMap/conf", `{metadata: {finalizers: null}}`) }).
		converges(list(conf), "created ConfigMap/conf")
	if w.uid("ConfigMap/conf") == uid {
		t.Error("the object is the one that was deleted")
	}
}

// Changes to our entry that are no drift.

func TestEmptyMetadataMapsDoNotFlip(t *testing.T) {
	for _, empty := range []string{"annotations: {}", "annotations: null", "labels: {}, creationTimestamp: null"} {
		t.Run(empty, func(t *testing.T) {
			w := newWorld(t)
			web := withMeta(workload{}.String(), empty)
			w.apply(web)
			w.log.take()
			w.changed(w.apply(web))
			if others := filter(w.log.take(), func(req *http.Request) bool { return req.Method != http.MethodGet }); len(others) > 0 {
				t.Errorf("the controller's annotation led to %s", describe(others))
			}
		})
	}
}

func TestAggregatedRulesAreNotWiped(t *testing.T) {
	w := newWorld(t)
	const (
		part = `{apiVersion: ` + rbac + `, kind: ClusterRole, metadata: {name: $NS-part, labels: {to: $NS}}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}`
		all  = `{apiVersion: ` + rbac + `, kind: ClusterRole, metadata: {name: $NS}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {to: $NS}}]}, rules: []}`
	)
	w.apply(part, all)
	w.eventually("the rules are aggregated", func() bool { return w.field("ClusterRole/$NS", ".rules[*].resources[*]") == "pods" })
	w.settled(part, all)
	after := w.change(w.diff(part, withMeta(all, "labels: {a: b}")), "ClusterRole/$NS").After
	w.equal("rules", w.find("ClusterRole/$NS").Object["rules"], after.Object["rules"])
}

func TestErasedManagedFields(t *testing.T) {
	for name, repairFirst := range map[string]bool{"repaired, then changed": true, "changed at once": false} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.apply(configMap("conf", "a: b, dropped: x"))
			w.patch("ConfigMap/conf", "someone", types.MergePatchType, `{"metadata": {"managedFields": [{}]}, "data": {"mine": "x"}}`)
			w.has("ConfigMap/conf", `.metadata.managedFields[?(@.manager=="fitout")].manager`, "")
			w.patch("ConfigMap/conf", "someone", types.MergePatchType, `{"metadata": {"managedFields": [{}]}}`)
			w.has("ConfigMap/conf", ".metadata.managedFields", "")
			if repairFirst {
				w.converges(list(configMap("conf", "a: b, dropped: x")), "repaired ConfigMap/conf")
			}
			w.converges(list(configMap("conf", "a: b")), "updated ConfigMap/conf")
			w.has("ConfigMap/conf", ".data", `{"a":"b","mine":"x"}`)
			w.has("ConfigMap/conf", ".metadata.managedFields[*].manager", "fitout")
		})
	}
}

func TestObjectWithOnlyAName(t *testing.T) {
	w := newWorld(t)
	w.converges(list(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: bare}}`), "created ServiceAccount/bare")
}

// Forced applies that are rejected or do harm.

func TestRemovedCRDVersion(t *testing.T) {
	w := newWorld(t)
	v2 := func(manifest string) string { return strings.Replace(manifest, "com/v1", "com/v2", 1) }
	w.apply(crd(size), widget("one", "size: 1"), widget("dropped", ""))
	uid := w.uid("Widget/one")

	// The storage migration, which leaves our entries at v1.
	w.apply(crd(size, "v2", "v1"), widget("one", "size: 1"), widget("dropped", ""))
	w.eventually("v2 is served", func() bool { return w.find("WidgetV2/one") != nil })
	for _, ref := range list("WidgetV2/one", "WidgetV2/dropped") {
		w.edit(ref, `{metadata: {annotations: {migrated: "true"}}}`)
	}
	w.patch(widgetCRD, "migrator", types.MergePatchType, `{"status": {"storedVersions": ["v2"]}}`, "status")

	w.apply(crd(size, "v2"), v2(widget("one", "size: 2")))
	w.has("WidgetV2/one", ".spec.size", "2")
	w.has("WidgetV2/one", ".metadata.uid", uid)
	w.gone("WidgetV2/dropped")
	w.converges(list(crd(size, "v2"), v2(widget("one", "size: 3"))), "updated Widget/one")
}

func TestRemovedVersionOfAnotherAddonsCRD(t *testing.T) {
	w := newWorld(t)
	crds := w.named("crds")
	crds.apply(crd(size, "v2", "v1"))
	w.apply(widget("one", "size: 1"))
	crds.apply(crd(size, "v2"))
	w.eventually("v1 is gone", func() bool {
		_, err := w.engine.Diff(t.Context(), w.addon(widget("one", "size: 1")), w.opts)
		return err != nil && strings.Contains(err.Error(), "it serves Widget in "+w.ns+".example.com/v2") && w.find("Widget/one") == nil
	})
	w.says(w.status().Objects[0].Drift, "does not serve")
	w.converges(list(strings.Replace(widget("one", "size: 2"), "com/v1", "com/v2", 1)), "updated Widget/one")
	w.has("WidgetV2/one", ".spec.size", "2")
}

func TestEditsThatMakeAnApplyInvalid(t *testing.T) {
	const app = "/spec/template/spec/containers/0"
	for name, test := range map[string]struct{ manifest, ref, patch, path, want string }{
		"value became valueFrom": {
			workload{container: "env: [{name: A, value: a}]"}.String(), "Deployment/web",
			`[{"op": "replace", "path": "` + app + `/env/0", "value": {"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}}]`,
			container + ".env", `[{"name":"A","value":"a"}]`,
		},
		"valueFrom became value": {
			workload{container: "env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]"}.String(), "Deployment/web",
			`[{"op": "replace", "path": "` + app + `/env/0", "value": {"name": "A", "value": "a"}}]`,
			container + ".env[0]['value','valueFrom.fieldRef.fieldPath']", "metadata.name",
		},
		"a Service's port": {
			service("web", "{name: http, port: 80}"), "Service/web",
			`[{"op": "replace", "path": "/spec/ports/0/port", "value": 81}, {"op": "add", "path": "/spec/ports/-", "value": {"name": "mine", "port": 90}}]`,
			".spec.ports[*].port", "80 90",
		},
		"a Service's only, unnamed port": {
			service("web", "{port: 80}"), "Service/web", `[{"op": "replace", "path": "/spec/ports/0/port", "value": 81}]`, ".spec.ports[*].port", "80",
		},
		"a container's port": {
			workload{container: "ports: [{name: http, containerPort: 80}]"}.String(), "Deployment/web",
			`[{"op": "replace", "path": "` + app + `/ports/0/containerPort", "value": 81}]`, container + ".ports[*].containerPort", "80",
		},
		"a probe's handler": {
			workload{container: "readinessProbe: {httpGet: {port: 80}}"}.String(), "Deployment/web",
			`[{"op": "replace", "path": "` + app + `/readinessProbe", "value": {"tcpSocket": {"port": 80}}}]`,
			container + ".readinessProbe['httpGet.port','tcpSocket']", "80",
		},
		"a volume's source": {
			workload{pod: "volumes: [{name: v, hostPath: {path: /srv}}]"}.String(), "Deployment/web",
			`[{"op": "replace", "path": "/spec/template/spec/volumes/0", "value": {"name": "v", "emptyDir": {}}}]`,
			podSpec + ".volumes[0]['hostPath.path','emptyDir']", "/srv",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.apply(test.manifest)
			w.jsonPatch(test.ref, test.patch)
			w.changed(w.diff(test.manifest), "repaired "+test.ref)
			w.converges(list(test.manifest), "repaired "+test.ref)
			w.has(test.ref, test.path, test.want)
			w.has(test.ref, `.metadata.managedFields[?(@.manager=="fitout")].operation`, "Apply")
		})
	}
}

func TestDefaultedRollingUpdateGivesWay(t *testing.T) {
	w := newWorld(t)
	w.apply(workload{}.String(), workload{kind: "StatefulSet", name: "db"}.String())
	w.converges(list(
		workload{spec: "strategy: {type: Recreate}"}.String(),
		workload{kind: "StatefulSet", name: "db", spec: "updateStrategy: {type: OnDelete}"}.String(),
	), "updated Deployment/web", "updated StatefulSet/db")
	w.has("Deployment/web", ".spec.strategy", `{"type":"Recreate"}`)
	w.has("StatefulSet/db", ".spec.updateStrategy", `{"type":"OnDelete"}`)
}

func TestDroppingReplicasDoesNotScale(t *testing.T) {
	w := newWorld(t)
	w.apply(workload{spec: "replicas: 3"}.String())
	w.converges(list(workload{}.String()), "updated Deployment/web")
	w.converges(list(workload{image: "app:2"}.String()), "updated Deployment/web")
	w.has("Deployment/web", ".spec.replicas", "3")
	w.converges(list(workload{image: "app:2", spec: "replicas: 2"}.String()), "updated Deployment/web")
	w.has("Deployment/web", ".spec.replicas", "2")
}

func TestChecksThatNeedThisRunAreDeferred(t *testing.T) {
	w := newWorld(t)
	w.apply(configMap("conf", ""))
	objects := list(configMap("conf", ""), crd(size), in("$NS-new", widget("one", "size: 1")),
		`{apiVersion: v1, kind: ServiceAccount, metadata: {name: new}}`,
		`{apiVersion: v1, kind: Pod, metadata: {name: bare}, spec: {serviceAccountName: new, containers: [{name: app, image: "app:1"}]}}`)
	w.converges(objects, "created "+widgetCRD, "created Namespace/$NS-new", "created Widget/one", "created ServiceAccount/new", "created Pod/bare")

	objects[1], objects[2] = crd(size+", colour: {type: string}"), in("$NS-new", widget("one", "size: 1, colour: red"))
	w.changed(w.diff(objects...), "updated "+widgetCRD, "updated Widget/one")
	w.converges(objects, "updated "+widgetCRD, "updated Widget/one")
	w.has("Widget/$NS-new/one", ".spec.colour", "red")
}

// Secrets that leak.

// leaks fails the test if a Secret's value, each of which has "hunter" in it, shows.
func (w *world) leaks(where string, shown any) {
	w.Helper()
	if text := fmt.Sprintf("%+v", shown); strings.Contains(text, "hunter") || strings.Contains(text, "aHVudGVy") {
		w.Errorf("%s shows a Secret's value: %s", where, text)
	}
}

func TestDiffMasksSecrets(t *testing.T) {
	w := newWorld(t)
	const lastApplied = `.metadata.annotations.kubectl\.kubernetes\.io/last-applied-configuration`
	w.createAs("kubectl-client-side-apply", withMeta(secret("token", "same: hunter1, changed: hunter2, dropped: hunter3"),
		`annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"stringData": {"older": "hunter0"}}'}`))
	token := secret("token", "same: hunter1, changed: hunter4, added: hunter5")

	result := w.with(adopt).diff(token, withMeta(secret("new", "a: hunter&6"), `annotations: {copy: '{"a": "hunter\u00266"}'}`))
	change := w.change(result, "Secret/token")
	w.equal("before", map[string]any{"same": "***", "changed": "*** (before)", "dropped": "***"}, change.Before.Object["data"])
	w.equal("after", map[string]any{"same": "***", "changed": "*** (after)", "added": "***"}, change.After.Object["data"])
	w.leaks("an adoption", []any{change.Before, change.After, w.change(result, "Secret/new").After})

	w.with(adopt).apply(token, configMap("conf", ""))
	w.has("Secret/token", lastApplied, "")
	w.leaks("a prune", w.change(w.diff(configMap("conf", "")), "Secret/token").Before)
	w.leaks("the record", w.find(w.record()))
}

func TestErrorsMaskSecrets(t *testing.T) {
	w := newWorld(t)
	w.apply(secret("token", "a: hunter-live"), configMap("conf", ""))
	for _, invalid := range list(
		`{apiVersion: v1, kind: Secret, metadata: {name: token}, data: {a: "hunter!"}}`,
		`{apiVersion: v1, kind: Secret, metadata: {name: token}, data: {a: [hunter]}}`,
		`{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: hunter}`,
		`{apiVersion: v1, kind: Secret, metadata: {name: token}, type: {a: hunter}}`,
		`{apiVersion: v1, kind: Secret, metadata: {name: token}, immutable: [hunter]}`,
		`{apiVersion: v1, kind: Secret, metadata: {name: token, stringData: {a: hunter}}}`,
		`{apiVersion: v1, kind: Secret, metadata: {name: pull}, type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: hunter}}`,
	) {
		w.leaks("an error", w.refuses(list(invalid, configMap("conf", "")), "Secret "))
	}

	w.police(func(req *admissionv1.AdmissionRequest) string {
		if req.Kind.Kind != "Secret" {
			return ""
		}
		return fmt.Sprintf("I dislike %s, once %s, that is hunter-live", req.Object.Raw, req.OldObject.Raw)
	})
	w.leaks("a denial", w.refuses(list(secret("token", "a: hunter-new"), configMap("conf", "")), "I dislike"))
	_, err := w.try(configMap("conf", ""))
	w.failed(err, "I dislike")
	w.leaks("a denied deletion", err)
	w.leaks("the record", w.find(w.record()))
}

// What templates and dumps leave in manifests.

func TestNullsAreNotValues(t *testing.T) {
	w := newWorld(t)
	objects := list(volume, strings.Replace(claim("data"), "spec: {", "spec: {volumeName: null, ", 1), workload{spec: "replicas: null"}.String(),
		`{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}, imagePullSecrets: null}`,
		`{apiVersion: v1, kind: Secret, metadata: {name: tls}, data: {}}`, configMap("conf", "empty: null"),
		strings.Replace(service("web", "{port: 80}"), "app: web", "app: web, tier: null", 1))
	w.apply(objects...)
	w.scale("Deployment/web", "3")
	w.edit("ServiceAccount/robot", `{imagePullSecrets: [{name: mine}]}`)
	w.edit("Secret/tls", `{stringData: {tls.crt: issued}}`)
	w.settled(objects...)
	w.has("ConfigMap/conf", ".data", `{"empty":""}`)
	w.has("Service/web", ".spec.selector", `{"app":"web","tier":""}`)
}

func TestDumpedObjects(t *testing.T) {
	w := newWorld(t)
	w.create(workload{}.String(), configMap("owner", ""))
	w.eventually("the Deployment has a revision", func() bool { return w.field("Deployment/web", ".metadata.annotations") != "" })
	dump, err := w.find("Deployment/web").MarshalJSON()
	w.must(err)
	w.with(adopt).converges(list(strings.Replace(string(dump), `"image":"app:1"`, `"image":"app:2"`, 1)), "adopted Deployment/web")

	owned := func(uid string) []string {
		return list(withMeta(configMap("child", ""), "ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: "+uid+"}]"))
	}
	w.named("child").refuses(owned("from-another-cluster"), "ConfigMap $NS/child: its owner ConfigMap owner does not exist with that UID")
	w.named("child").converges(owned(w.uid("ConfigMap/owner")), "created ConfigMap/child")
}
