package addon_test

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A webhook is a real admission webhook for the world's namespace.
type webhook struct {
	manifest string
	// down makes it fail every call; off makes it allow all.
	down, off atomic.Bool
	calls     atomic.Int32
}

// newWebhook serves a webhook that denies a request if judge returns a message.
func (w *world) newWebhook(judge func(*admissionv1.AdmissionRequest) string) *webhook {
	hook := &webhook{}
	server := httptest.NewTLSServer(http.HandlerFunc(func(rw http.ResponseWriter, req *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(req.Body).Decode(&review); err != nil || hook.down.Load() {
			http.Error(rw, "starting", http.StatusServiceUnavailable)
			return
		}
		hook.calls.Add(1)
		denial := ""
		if !hook.off.Load() {
			denial = judge(review.Request)
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: denial == "", Result: &metav1.Status{Message: denial}}
		if err := json.NewEncoder(rw).Encode(review); err != nil {
			w.Log("answering an admission review:", err)
		}
	}))
	w.Cleanup(server.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	hook.manifest = fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: $NS},
		webhooks: [{name: $NS.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: "%s", caBundle: "%s"},
		namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}},
		rules: [{operations: ["*"], apiGroups: ["*"], apiVersions: ["*"], resources: [configmaps, secrets, widgets]}]}]}`,
		server.URL, base64.StdEncoding.EncodeToString(ca))
	return hook
}

// police registers a webhook of someone else's, and returns once it is called.
func (w *world) police(judge func(*admissionv1.AdmissionRequest) string) *webhook {
	w.Helper()
	hook := w.newWebhook(judge)
	w.create(hook.manifest)
	w.awaitCalls(hook)
	return hook
}

func (w *world) awaitCalls(hook *webhook) {
	w.Helper()
	w.eventually("the webhook is called", func() bool {
		_, _ = w.resource("ConfigMap", "").Create(w.Context(), w.parse(configMap("probe", "")), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return hook.calls.Load() > 0
	})
}

// denyReal denies real, not dry-run, operations on the object of that name.
func denyReal(operation admissionv1.Operation, name string) func(*admissionv1.AdmissionRequest) string {
	return func(req *admissionv1.AdmissionRequest) string {
		if req.Operation == operation && req.Name == name && !*req.DryRun {
			return "not today"
		}
		return ""
	}
}
