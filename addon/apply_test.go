package addon_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/addon"
	"github.com/fitout-dev/fitout/api/v1alpha1"
)

func TestFirstApplyThenNoWrite(t *testing.T) {
	w := newWorld(t)
	objects := list(
		widget("one", "size: 1"), mounting("conf", ""), configMap("conf", "a: b"), secret("token", "t: hunter22"),
		service("web", "{port: 80}"), crd(size), workload{kind: "Job", name: "migrate"}.String(), volume, claim("data"),
	)
	result := w.apply(objects...)
	if result.Revision != 1 || result.Health != v1alpha1.HealthReady || len(outcomes(result)) != len(objects) {
		t.Errorf("revision %d is %s after %q", result.Revision, result.Health, outcomes(result))
	}
	w.has("Deployment/web", ".status.readyReplicas", "1")
	w.has("Job/migrate", ".status.succeeded", "1")
	w.has(w.record(), ".status.health", "ready")
	w.says(w.condition("Ready"), "True")
	w.gone(w.lease())
	w.settled(objects...)
	w.with(noWait).settled(objects...)
	slices.Reverse(objects)
	w.settled(objects...)
}

func TestUnchangedApplyCostsOneListForEachKind(t *testing.T) {
	w := newWorld(t).with(noWait)
	var objects []string
	for i := range 30 {
		name, ns := fmt.Sprint("o", i), fmt.Sprint("$NS-", i%3)
		objects = append(objects, in(ns, configMap(name, "a: b")), in(ns, secret(name, "a: b")), in(ns, workload{name: name, spec: "replicas: 0"}.String()))
	}
	w.apply(objects...)
	// Others' additions and status writes must not make the engine look closer.
	w.edit("ConfigMap/$NS-0/o0", `{metadata: {annotations: {note: mine}}}`)
	w.eventually("the controller has written", func() bool { return w.field("Deployment/$NS-0/o0", ".status.observedGeneration") == "1" })
	w.log.take()
	w.apply(objects...)
	const discovery, recordAndInventory, kinds = 2, 2, 3
	if requests := w.log.take(); len(requests) != discovery+recordAndInventory+kinds {
		t.Errorf("requests: %s", strings.Join(describe(requests), "\n"))
	}
}

func TestUndeclaredNamespaceIsCreatedButNotOwned(t *testing.T) {
	w := newWorld(t)
	conf := in("$NS-new", configMap("conf", ""))
	w.converges(list(conf), "created Namespace/$NS-new", "created ConfigMap/conf")
	w.changed(w.with(deleteData).uninstall(), "deleted ConfigMap/conf")
	w.exist("Namespace/$NS-new")

	// The add-on that it was made for may declare it later, and no other.
	w.named("other").refuses(list(namespace("$NS-new")), "--adopt")
	w.converges(list(conf, namespace("$NS-new")), "updated Namespace/$NS-new", "created ConfigMap/conf")
}

func TestDefaultServiceAccountOfANewNamespace(t *testing.T) {
	w := newWorld(t)
	w = w.before(http.MethodPatch, "/serviceaccounts/default", func() {
		w.eventually("Kubernetes has made its own", func() bool { return w.find("ServiceAccount/$NS-new/default") != nil })
	})
	w.apply(namespace("$NS-new"),
		in("$NS-new", `{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}, imagePullSecrets: [{name: pull}]}`),
		in("$NS-new", `{apiVersion: v1, kind: Pod, metadata: {name: bare}, spec: {containers: [{name: app, image: "app:1"}]}}`))
	w.has("ServiceAccount/$NS-new/default", ".imagePullSecrets[0].name", "pull")
}

func TestDriftIsRepairedAndAdditionsStay(t *testing.T) {
	w := newWorld(t)
	objects := list(workload{container: "env: [{name: A, value: a}]"}.String(), configMap("conf", "a: b"), configMap("lost", ""))
	w.apply(objects...)
	w.edit("Deployment/web", `{spec: {template: {spec: {containers: [{name: app, image: "app:2", env: [{name: MINE, value: x}]}]}}}}`)
	w.edit("ConfigMap/conf", `{data: {a: null, mine: x}}`)
	w.remove("ConfigMap/lost")

	want := list("repaired Deployment/web", "repaired ConfigMap/conf", "created ConfigMap/lost")
	diff := w.diff(objects...)
	w.changed(diff, want...)
	w.says(w.change(diff, "Deployment/web").Note, "containers[name=app].image changed by kubectl-edit")
	var drift []string
	for _, o := range w.status().Objects {
		drift = append(drift, o.Drift)
	}
	w.says(strings.Join(drift, "|"), "data.a changed|deleted|spec.template.spec.containers[name=app].image changed by kubectl-edit")

	if result := w.converges(objects, want...); result.Revision != 1 {
		t.Errorf("a repair made revision %d", result.Revision)
	}
	w.has("Deployment/web", container+".image", "app:1")
	w.has("Deployment/web", container+`.env[?(@.name=="MINE")].value`, "x")
	w.has("ConfigMap/conf", ".data", `{"a":"b","mine":"x"}`)
}

func TestFieldSetBackByHandIsOwnedAgain(t *testing.T) {
	w := newWorld(t)
	conf := configMap("conf", "a: b")
	w.apply(conf)
	w.edit("ConfigMap/conf", `{data: {a: other}}`)
	w.edit("ConfigMap/conf", `{data: {a: b}}`)
	w.converges(list(conf), "repaired ConfigMap/conf")
	w.edit("ConfigMap/conf", `{data: {a: other}}`)
	w.converges(list(conf), "repaired ConfigMap/conf")
}

func TestConfigChangeRollsItsWorkloadOnce(t *testing.T) {
	w := newWorld(t)
	web := workload{
		pod:       "serviceAccountName: web, volumes: [{name: conf, configMap: {name: conf}}]",
		container: "envFrom: [{secretRef: {name: token}}]",
	}.String()
	const account = `{apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}`
	conf, token, unused := configMap("conf", "a: b"), secret("token", "t: one"), configMap("unused", "a: b")
	objects := list(conf, token, account, unused, web, workload{name: "other"}.String())
	w.apply(objects...)

	for _, step := range []struct {
		index      int
		manifest   string
		generation string
	}{
		{0, withMeta(conf, "labels: {tier: x}, annotations: {note: x}"), "1"},
		{1, withMeta(token, "labels: {tier: x}"), "1"},
		{3, configMap("unused", "a: c"), "1"},
		{0, configMap("conf", "a: c"), "2"},
		{1, secret("token", "t: two"), "3"},
		{1, `{apiVersion: v1, kind: Secret, metadata: {name: token}, data: {t: dHdv}}`, "3"}, // the same, in base64
		{2, withField(account, "automountServiceAccountToken: false"), "4"},
	} {
		objects[step.index] = step.manifest
		w.apply(objects...)
		w.settled(objects...)
		w.has("Deployment/web", `.metadata.annotations.deployment\.kubernetes\.io/revision`, step.generation)
		w.has("Deployment/other", ".metadata.generation", "1")
	}
}

func TestConfigHashIsSalted(t *testing.T) {
	w := newWorld(t)
	objects := list(secret("token", "t: guessable"), workload{container: "envFrom: [{secretRef: {name: token}}]"}.String())
	const stamp = `.spec.template.metadata.annotations.fitout\.dev/config-hash`
	w.apply(objects...)
	first := w.field("Deployment/web", stamp)
	w.uninstall()
	w.apply(objects...)
	if second := w.field("Deployment/web", stamp); first == "" || second == first {
		t.Errorf("two installs have the hashes %q and %q", first, second)
	}
}

func TestOneRejectionChangesNothing(t *testing.T) {
	w := newWorld(t)
	w.apply(configMap("conf", "a: old"), configMap("dropped", ""), service("web", "{port: 80}"))
	w.refuses(list(configMap("conf", "a: new"), configMap("added", ""), service("web", "{port: 80000}")), "Service $NS/web", "spec.ports[0].port")

	w.police(func(req *admissionv1.AdmissionRequest) string {
		if req.Name == "added" {
			return "no such thing here"
		}
		return ""
	})
	w.refuses(list(configMap("conf", "a: new"), configMap("added", "")), "ConfigMap $NS/added", "no such thing here")
}

func TestFailureHoldsBackOnlyWhatDependsOnIt(t *testing.T) {
	w := newWorld(t)
	w.apply(configMap("conf", "a: old"), mounting("conf", ""), configMap("dropped", ""))
	hook := w.police(func(req *admissionv1.AdmissionRequest) string {
		return denyReal(admissionv1.Update, "conf")(req) + denyReal(admissionv1.Create, "token")(req)
	})
	next := list(configMap("conf", "a: new"), mounting("conf", ""), secret("token", ""), workload{name: "other"}.String())
	result, err := w.try(next...)
	w.failed(err, "ConfigMap $NS/conf: ", "Secret $NS/token: ")
	w.changed(result, "failed ConfigMap/conf", "failed Secret/token", "held Deployment/web", "created Deployment/other", "held ConfigMap/dropped")
	w.has("Deployment/web", ".metadata.generation", "1")
	w.exist("ConfigMap/dropped")
	w.says(w.condition("Applied"), "False", "Failed")
	if status := w.status(); status.Health == v1alpha1.HealthReady || !strings.Contains(status.Reason, "not today") {
		t.Errorf("the status is %s: %s", status.Health, status.Reason)
	}

	hook.off.Store(true)
	w.converges(next, "updated ConfigMap/conf", "created Secret/token", "updated Deployment/web", "deleted ConfigMap/dropped")
}

func TestFirstInstallIsResumed(t *testing.T) {
	w := newWorld(t)
	// In a namespace that is yet to be made, the server checks fields but not values.
	conf := in("$NS-new", configMap("conf", ""))
	result, err := w.try(conf, in("$NS-new", service("web", "{port: 80000}")))
	w.failed(err, "Service $NS-new/web", "spec.ports[0].port")
	w.changed(result, "created Namespace/$NS-new", "created ConfigMap/conf", "failed Service/web")
	w.converges(list(conf, in("$NS-new", service("web", "{port: 80}"))), "created Service/web")
}

func TestLargeFirstInstallTriesEachShape(t *testing.T) {
	w := newWorld(t)
	var objects []string
	for i := range 300 {
		objects = append(objects, configMap(fmt.Sprint("c", i), fmt.Sprint("a: x", i)))
	}
	w.refuses(append(objects, withField(configMap("typo", "a: b"), "dta: {}")), "ConfigMap $NS/typo", "unknown field dta")
	w.apply(objects...)
	if dry := filter(w.log.take(), func(req *http.Request) bool { return req.URL.Query().Has("dryRun") }); len(dry) != 1 {
		t.Errorf("%d dry runs for one shape", len(dry))
	}
}

func TestCRDWebhookAndInstanceTogether(t *testing.T) {
	w := newWorld(t)
	hook := w.newWebhook(func(*admissionv1.AdmissionRequest) string { return "" })
	base := list(crd(size), hook.manifest, widget("one", "size: 1"))
	w.apply(base...)
	w.awaitCalls(hook)

	// The add-on's own webhook is down, and what it guards waits for it. The rest,
	// which may be the cure, goes ahead.
	hook.down.Store(true)
	w.whenWaiting("failed calling webhook", func() {
		w.exist("Deployment/web")
		hook.down.Store(false)
	}).converges(append(base, widget("two", "size: 2"), configMap("conf", ""), workload{}.String()),
		"created Widget/two", "created ConfigMap/conf", "created Deployment/web")
}

func TestInstancesWaitForTheirWebhooksPods(t *testing.T) {
	w := newWorld(t)
	const hook = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: $NS},
		webhooks: [{name: $NS.example.com, admissionReviewVersions: [v1], sideEffects: None, failurePolicy: Ignore, timeoutSeconds: 1,
		clientConfig: {service: {namespace: $NS, name: web}, caBundle: Cg==},
		rules: [{operations: [CREATE], apiGroups: [$NS.example.com], apiVersions: [v1], resources: [widgets]}]}]}`
	objects := list(workload{image: "app:unready"}.String(), crd(size), hook, service("web", "{port: 443}"), widget("one", ""))
	rejected := in("$NS-new", workload{container: "ports: [{containerPort: 99999}]"}.String())
	result, err := w.try(rejected, objects[1], strings.Replace(hook, "namespace: $NS", "namespace: $NS-new", 1), in("$NS-new", objects[3]), objects[4])
	w.failed(err, "Deployment $NS-new/web")
	w.equal("the instance", addon.Held, w.change(result, "Widget/one").Action)

	_, err = w.applyUntil("Readiness probe failed", objects...)
	w.failed(err, "Widget $NS/one: it waits, as Deployment $NS/web is unavailable")
	w.gone("Widget/one")

	w.edit("ValidatingWebhookConfiguration/$NS", `{webhooks: [{name: $NS.example.com, clientConfig: {caBundle: aW5qZWN0ZWQ=}}]}`)
	objects[0], objects[2] = workload{}.String(), strings.Replace(hook, "timeoutSeconds: 1", "timeoutSeconds: 2", 1)
	w.converges(objects, "updated Deployment/web", "updated ValidatingWebhookConfiguration/$NS", "created Widget/one", "deleted Service/web")
	w.has("ValidatingWebhookConfiguration/$NS", ".webhooks[0].clientConfig.caBundle", "aW5qZWN0ZWQ=")
}

func TestJobRunsOnceForEachChange(t *testing.T) {
	w := newWorld(t)
	job := workload{kind: "Job", name: "migrate"}
	w.apply(job.String())
	first := w.uid("Job/migrate")

	job.image = "app:2"
	w.converges(list(job.String()), "recreated Job/migrate")
	if w.uid("Job/migrate") == first {
		t.Error("the Job did not run again")
	}
	w.remove("Job/migrate")
	w.settled(job.String())
	if status := w.status(); status.Health != v1alpha1.HealthReady || status.Objects[0].Drift != "" {
		t.Errorf("a Job that ran and went is %+v", status.Objects[0])
	}

	job.spec = "ttlSecondsAfterFinished: 0"
	w.converges(list(job.String()), "created Job/migrate")
}

func TestFailedJobRunsAgainOnceDeleted(t *testing.T) {
	w := newWorld(t)
	job := workload{kind: "Job", name: "migrate", image: "app:crash", spec: "backoffLimit: 0"}.String()
	w.with(noWait).apply(job) // so that a run with nothing to write sees the failure
	_, err := w.try(job)
	w.failed(err, "Job $NS/migrate is unavailable: it failed", "exited with code 1")
	if errors.Is(err, context.DeadlineExceeded) {
		t.Error("a failed Job was waited for")
	}
	w.remove("Job/migrate")
	w.changed(w.diff(job), "created Job/migrate")
}

func TestEveryCharacterSurvives(t *testing.T) {
	w := newWorld(t)
	const text = "del\x7f nel\u0085 c1\u009b bom\ufeff not\uffff ls\u2028 nul\x00 <&> é 😀\r\n"
	a := w.addon(configMap("conf", ""))
	w.must(unstructured.SetNestedField(a.Objects[0].(*unstructured.Unstructured).Object, text, "data", "text"))
	_, err := w.engine.Apply(t.Context(), a, w.opts)
	w.must(err)
	w.has("ConfigMap/conf", ".data.text", text)
}

func TestServerWarningsBecomeNotices(t *testing.T) {
	w := newWorld(t)
	w.edit("Namespace/$NS", `{metadata: {labels: {pod-security.kubernetes.io/warn: restricted}}}`)
	w.eventually("the warning shows", func() bool { return len(w.diff(workload{}.String()).Notices) > 0 })
	if notices := w.apply(workload{}.String()).Notices; len(notices) != 1 || !strings.Contains(notices[0], "PodSecurity") {
		t.Errorf("notices: %q", notices)
	}
}

func TestWebhookThatNeedsAnInstance(t *testing.T) {
	w := newWorld(t)
	const hook = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: $NS},
		webhooks: [{name: $NS.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {namespace: $NS, name: web}},
		rules: [{operations: [CREATE], apiGroups: [$NS.example.com], apiVersions: [v1], resources: [gadgets]}]}]}`
	// The test stands in for the controller that issues the webhook's certificate.
	w.before(http.MethodPatch, "/widgets/certificate", func() { w.create(configMap("tls", "")) }).
		apply(crd(size), widget("certificate", ""), hook, service("web", "{port: 443}"), mounting("tls", ""))
	w.has("Deployment/web", ".status.readyReplicas", "1")
}

func TestDeadConversionWebhookCanBeMended(t *testing.T) {
	w := newWorld(t)
	plain, one := crd(size, "v1", "v2"), strings.Replace(widget("one", "size: 1"), "com/v1", "com/v2", 1)
	w.apply(plain, one, workload{}.String())
	uid := w.uid("Widget/one")
	w.edit(widgetCRD, `{spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: $NS, name: absent}}}}}}`)
	w.eventually("the instance cannot be read", func() bool { return w.status().Health == v1alpha1.HealthUnavailable })

	w.before(http.MethodPatch, "/deployments/web", func() { w.edit(widgetCRD, `{spec: {conversion: {strategy: None, webhook: null}}}`) }).
		apply(plain, strings.Replace(one, "size: 1", "size: 2", 1), workload{image: "app:2"}.String())
	w.has("Widget/one", ".spec.size", "2")
	w.has("Widget/one", ".metadata.uid", uid)
}

func TestTokenSecretFollowsItsAccount(t *testing.T) {
	w := newWorld(t)
	w.before(http.MethodPatch, "/secrets/token", func() { w.exist("ServiceAccount/robot") }).apply(
		`{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, metadata: {name: token, annotations: {kubernetes.io/service-account.name: robot}}}`,
		`{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}`)
	w.eventually("the token is issued", func() bool { return w.field("Secret/token", ".data.token") != "" })
}

func TestFailedJobThatDeletesItselfAtOnce(t *testing.T) {
	w := newWorld(t)
	stays := configMap("stays", "")
	w.apply(stays, configMap("dropped", ""))
	job := workload{kind: "Job", name: "migrate", image: "app:crash", spec: "backoffLimit: 0, ttlSecondsAfterFinished: 0"}.String()
	_, err := w.with(func(o *addon.Options) {
		o.Progress.Changed = func(addon.Change) { // which keeps the engine from looking in time
			w.eventually("the Job is gone", func() bool { return w.find("Job/migrate") == nil })
		}
	}).try(stays, job)
	w.failed(err, "Job $NS/migrate is unavailable: it failed")
	w.exist("ConfigMap/dropped")
	w.changed(w.diff(stays, job), "created Job/migrate", "deleted ConfigMap/dropped")
}
