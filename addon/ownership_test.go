package addon_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/fitout-dev/fitout/addon"
)

func TestForeignObjectNeedsAdoption(t *testing.T) {
	w := newWorld(t)
	w.create(configMap("conf", "theirs: x, a: old"))
	uid, conf := w.uid("ConfigMap/conf"), configMap("conf", "a: new")
	w.refuses(list(conf, configMap("other", "")), "ConfigMap $NS/conf: it exists and is not part of this add-on", "--adopt")
	w.changed(w.with(adopt).diff(conf), "adopted ConfigMap/conf")
	w.with(adopt).apply(conf)
	w.settled(conf)
	w.has("ConfigMap/conf", ".metadata.uid", uid)
	w.has("ConfigMap/conf", ".data", `{"a":"new","theirs":"x"}`)
}

func TestAdoptionTakesOverDeployToolsButNotPeople(t *testing.T) {
	for manager, serverSide := range map[string]bool{"kubectl-client-side-apply": false, "kubectl": true, "helm": false, "kubecfg": false, "kapp": false} {
		t.Run(manager, func(t *testing.T) {
			w := newWorld(t)
			w.apply(crd(size + ", colour: {type: string}"))
			w = w.named("adopter")
			theirs := list(
				workload{spec: "replicas: 2", container: "env: [{name: OLD, value: x}, {name: LATER, value: x}]"}.String(),
				configMap("conf", "a: b, old: x"), widget("one", "size: 1, colour: red"),
			)
			for _, manifest := range theirs {
				if serverSide {
					w.applyAs(manager, manifest)
				} else {
					w.createAs(manager, manifest)
				}
			}
			w.edit("Deployment/web", `{spec: {template: {spec: {containers: [{name: app, env: [{name: MINE, value: x}]}]}}}}`)
			w.edit("ConfigMap/conf", `{data: {mine: x}}`)

			ours := list(workload{container: "env: [{name: LATER, value: x}]"}.String(), configMap("conf", "a: b"), widget("one", "size: 1"))
			shown := w.with(adopt).diff(ours...)
			w.with(adopt).apply(ours...)
			w.settled(ours...)
			w.has("ConfigMap/conf", ".data", `{"a":"b","mine":"x"}`)
			w.has("Widget/one", ".spec", `{"size":1}`)
			w.has("Deployment/web", ".spec.replicas", "2")
			for ref, part := range map[string]string{"Deployment/web": "spec", "ConfigMap/conf": "data", "Widget/one": "spec"} {
				w.equal(ref+" as the diff showed it", w.change(shown, ref).After.Object[part], w.find(ref).Object[part])
			}

			ours[0] = workload{}.String()
			w.converges(ours, "updated Deployment/web")
			w.has("Deployment/web", container+".env[*].name", "MINE")
		})
	}
}

func TestAdoptionOfAppliedStringData(t *testing.T) {
	w := newWorld(t)
	w.applyAs("kubectl", secret("token", "a: one, dropped: x"))
	w.with(adopt).converges(list(secret("token", "a: one")), "adopted Secret/token")
	w.has("Secret/token", ".data", `{"a":"b25l"}`)
}

func TestAdoptionRestartsNothing(t *testing.T) {
	w := newWorld(t)
	const rollouts = `.metadata.annotations.deployment\.kubernetes\.io/revision`
	objects := list(configMap("conf", "a: b"), mounting("conf", ""))
	w.createAs("helm", objects...)
	w.with(adopt).converges(objects, "adopted ConfigMap/conf", "adopted Deployment/web")
	w.has("Deployment/web", rollouts, "1")

	w.converges(list(configMap("conf", "a: c"), objects[1]), "updated ConfigMap/conf", "updated Deployment/web")
	w.has("Deployment/web", rollouts, "2")
}

func TestAdoptionWithNewConfigRolls(t *testing.T) {
	w := newWorld(t)
	w.createAs("helm", configMap("conf", "a: b"), mounting("conf", ""))
	w.with(adopt).apply(configMap("conf", "a: c"), mounting("conf", ""))
	w.has("Deployment/web", ".metadata.generation", "2")
}

func TestAnotherAddonsObjectIsRefused(t *testing.T) {
	w := newWorld(t)
	conf := configMap("conf", "")
	w.apply(conf)
	// This is also what renaming an add-on comes to.
	w.named("renamed").with(adopt, allowPruneAll, deleteData).refuses(list(conf), "ConfigMap $NS/conf: it belongs to the add-on app")

	twin, err := addon.New(cluster.Config, addon.Config{StateNamespace: w.ns + "-other"})
	w.must(err)
	_, err = twin.Apply(t.Context(), w.addon(conf), w.with(adopt).opts)
	w.failed(err, "it belongs to the add-on app in $NS-state")
}

func TestKeptClaimMovesToAnotherAddon(t *testing.T) {
	w := newWorld(t)
	w.apply(volume, claim("data"))
	uid := w.uid("PersistentVolumeClaim/data")
	w.converges(list(volume), "kept PersistentVolumeClaim/data")

	w.named("heir").refuses(list(claim("data")), "--adopt")
	w.named("heir").with(adopt).converges(list(claim("data")), "adopted PersistentVolumeClaim/data")
	w.with(deleteData).converges(list(volume), "released PersistentVolumeClaim/data")
	w.has("PersistentVolumeClaim/data", ".metadata.uid", uid)
	w.exist("PersistentVolumeClaim/data")
}

func TestTwoClaimsAtOnceAreAnErrorNotAFight(t *testing.T) {
	w := newWorld(t)
	rival := w.named("rival")
	_, err := w.before(http.MethodPatch, "/configmaps/conf", func() { rival.apply(configMap("conf", "by: rival")) }).try(configMap("conf", "by: app"))
	w.failed(err, "ConfigMap $NS/conf: someone else created it meanwhile")
	w.refuses(list(configMap("conf", "by: app")), "belongs to the add-on rival")
	w.uninstall()
	w.has("ConfigMap/conf", ".data.by", "rival")
}

func TestOwnerAndSource(t *testing.T) {
	w := newWorld(t)
	apply := func(w *world, owner, source string, manifests ...string) (*addon.Result, error) {
		a := w.addon(manifests...)
		a.Owner, a.Source = owner, source
		return w.engine.Apply(t.Context(), a, w.opts)
	}
	shared, first, second := namespace("$NS-shared"), configMap("first", ""), configMap("second", "")
	_, err := apply(w, "lab", "/one/app", shared, first)
	w.must(err)

	w.log.take()
	_, err = apply(w, "edge", "/one/app", shared, first)
	w.failed(err, `app belongs to "lab", not to "edge"`, "--adopt")
	_, err = apply(w.with(func(o *addon.Options) { o.RequireSameSource = true }), "lab", "/two/app", shared, second)
	w.failed(err, "was applied from /one/app", "would prune ConfigMap $NS/first", "--name app")
	w.wroteNothing()

	result, err := apply(w, "lab", "/two/app", shared, second)
	w.must(err)
	w.says(strings.Join(result.Notices, ""), "last applied from /one/app")
	_, err = apply(w.with(adopt), "edge", "/two/app", shared, second)
	w.must(err)
	w.has(w.record(), ".spec.owner", "edge")
}

func TestDeletedRecordLeavesTheObjects(t *testing.T) {
	w := newWorld(t)
	objects := list(configMap("conf", "a: b"), mounting("conf", ""))
	w.apply(append(objects, configMap("forgotten", ""))...)
	w.remove(w.record())

	result := w.converges(objects)
	w.says(strings.Join(result.Notices, ""), "record is gone", "any others that it left stay")
	w.exist("ConfigMap/forgotten")
	w.has("Deployment/web", ".metadata.generation", "1")
}

func TestRenamingKeepsTheObjects(t *testing.T) {
	w := newWorld(t)
	objects := list(configMap("conf", "a: b"), mounting("conf", ""))
	w.apply(objects...)
	w.remove(w.record())
	w.named("renamed").with(adopt).converges(objects, "adopted ConfigMap/conf", "adopted Deployment/web")
	w.has("Deployment/web", ".metadata.generation", "1")
}

func TestEditedLabelsAreRepaired(t *testing.T) {
	w := newWorld(t)
	objects := list(configMap("a", ""), configMap("b", ""), configMap("c", ""))
	w.apply(objects...)
	w.edit("ConfigMap/a", `{metadata: {labels: null}}`)
	w.edit("ConfigMap/b", `{metadata: {labels: {fitout.dev/addon: nobody}}}`)
	w.edit("ConfigMap/c", `{metadata: {labels: {fitout.dev/state-namespace: null}}}`)
	w.converges(objects, "repaired ConfigMap/a", "repaired ConfigMap/b", "repaired ConfigMap/c")
}

func TestAutoscalerKeepsItsReplicas(t *testing.T) {
	const autoscaler = `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
		spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, minReplicas: 1, maxReplicas: 9}}`
	web := func(image string) string { return workload{image: image, spec: "replicas: 2"}.String() }

	t.Run("the add-on's own", func(t *testing.T) {
		w := newWorld(t)
		w.apply(web("app:1"), autoscaler)
		w.has("Deployment/web", ".spec.replicas", "2")
		// Before the autoscaler first writes, the field is still ours to lose.
		w.converges(list(web("app:2"), autoscaler), "updated Deployment/web")
		w.has("Deployment/web", ".spec.replicas", "2")
		w.has("Deployment/web", `.metadata.managedFields[?(@.manager=="fitout")].fieldsV1.f:spec.f:replicas`, "")

		w.scale("Deployment/web", "4")
		w.settled(web("app:2"), autoscaler)
		w.converges(list(web("app:3"), autoscaler), "updated Deployment/web")
		w.has("Deployment/web", ".spec.replicas", "4")

		w.converges(list(web("app:3")), "repaired Deployment/web", "deleted HorizontalPodAutoscaler/web")
		w.has("Deployment/web", ".spec.replicas", "2")
	})
	t.Run("someone else's", func(t *testing.T) {
		w := newWorld(t)
		w.apply(web("app:1"))
		w.create(autoscaler)
		w.scale("Deployment/web", "4")
		w.settled(web("app:1"))
		w.converges(list(web("app:2")), "updated Deployment/web")
		w.has("Deployment/web", ".spec.replicas", "4")

		w.remove("HorizontalPodAutoscaler/web")
		w.converges(list(web("app:2")), "repaired Deployment/web")
		w.has("Deployment/web", ".spec.replicas", "2")
	})
}

func TestIgnoredFieldsKeepTheirLiveValue(t *testing.T) {
	w := newWorld(t)
	w.ignore = []addon.Ignore{
		{Kind: "Deployment", Path: "spec.template.spec.containers[name=app].image"},
		{Name: "conf", Path: `data["app.ini"]`},
		{Kind: "Service", Path: "spec.selector.version"}, // inside a map that has one owner
	}
	version := func(v string) []string {
		return list(
			workload{image: "app:" + v, container: "args: [v" + v + "]"}.String(),
			configMap("conf", "app.ini: v"+v+", other: v"+v),
			strings.Replace(service("web", "{port: 8"+v+"}"), "app: web", "app: web, version: v"+v, 1),
		)
	}
	all := list("updated Deployment/web", "updated ConfigMap/conf", "updated Service/web")
	w.apply(version("1")...)
	w.converges(version("2"), all...)
	w.has("Deployment/web", container+"['image','args']", `app:1 ["v2"]`)
	w.has("ConfigMap/conf", ".data", `{"app.ini":"v1","other":"v2"}`)

	w.edit("Deployment/web", `{spec: {template: {spec: {containers: [{name: app, image: "app:theirs"}]}}}}`)
	w.edit("ConfigMap/conf", `{data: {app.ini: theirs}}`)
	w.edit("Service/web", `{spec: {selector: {version: theirs}}}`)
	w.apply(version("2")...)
	w.converges(version("3"), all...)
	w.has("Deployment/web", container+".image", "app:theirs")
	w.has("ConfigMap/conf", ".data", `{"app.ini":"theirs","other":"v3"}`)
	w.has("Service/web", ".spec.selector", `{"app":"web","version":"theirs"}`)
}

func TestIgnoredPassword(t *testing.T) {
	w := newWorld(t)
	w.ignore = []addon.Ignore{{Kind: "Secret", Path: "stringData.password"}}
	version := func(password, user string) []string {
		return list(withField(secret("login", "password: "+password+", user: "+user), "immutable: true"),
			workload{container: "envFrom: [{secretRef: {name: login}}]"}.String())
	}
	w.apply(version("first", "me")...)
	w.apply(version("generated-anew", "me")...)
	w.has("Secret/login", ".data.password", "Zmlyc3Q=")
	w.has("Deployment/web", ".metadata.generation", "1")
	w.refuses(version("generated-anew", "you"), "the ignored data.password has a value of its own", "--delete-data")
}
