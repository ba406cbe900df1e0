package addon_test

import (
	"encoding/json"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/jsonpath"
)

// This file is what people and other tools do to the cluster, past the engine.
// A ref is "Kind/name" in the world's namespace, or "Kind/namespace/name".

var apiVersions = map[string]string{
	"Deployment": "apps/v1", "DaemonSet": "apps/v1", "StatefulSet": "apps/v1", "ReplicaSet": "apps/v1",
	"Job": "batch/v1", "HorizontalPodAutoscaler": "autoscaling/v2", "Lease": "coordination.k8s.io/v1",
	"Role": rbac, "RoleBinding": rbac, "ClusterRole": rbac, "ClusterRoleBinding": rbac,
	"CustomResourceDefinition": "apiextensions.k8s.io/v1", "APIService": "apiregistration.k8s.io/v1",
	"ValidatingWebhookConfiguration": "admissionregistration.k8s.io/v1", "StorageClass": "storage.k8s.io/v1",
	"InstalledAddon": "fitout.dev/v1alpha1", "Widget": "$NS.example.com/v1", "WidgetV2": "$NS.example.com/v2",
}

var clusterScoped = []string{
	"Namespace", "PersistentVolume", "ClusterRole", "ClusterRoleBinding", "CustomResourceDefinition",
	"APIService", "ValidatingWebhookConfiguration", "StorageClass",
}

func (w *world) resource(kind, namespace string) dynamic.ResourceInterface {
	apiVersion := "v1"
	if known, ok := apiVersions[kind]; ok {
		apiVersion = w.expand(known)
	}
	gvr, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(apiVersion, strings.TrimSuffix(kind, "V2")))
	switch {
	case slices.Contains(clusterScoped, kind):
		namespace = ""
	case namespace == "":
		namespace = w.ns
	}
	return w.admin.Resource(gvr).Namespace(w.expand(namespace))
}

func (w *world) locate(ref string) (dynamic.ResourceInterface, string) {
	parts := strings.Split(w.expand(ref), "/")
	return w.resource(parts[0], strings.Join(parts[1:len(parts)-1], "")), parts[len(parts)-1]
}

// create makes objects as `kubectl create` does.
func (w *world) create(manifests ...string) {
	w.Helper()
	w.createAs("kubectl-create", manifests...)
}

func (w *world) createAs(manager string, manifests ...string) {
	w.Helper()
	for _, manifest := range manifests {
		u := w.parse(manifest)
		_, err := w.resource(u.GetKind(), u.GetNamespace()).Create(w.Context(), u, metav1.CreateOptions{FieldManager: manager})
		w.must(err)
	}
}

// applyAs is a forced server-side apply.
func (w *world) applyAs(manager, manifest string) {
	w.Helper()
	u := w.parse(manifest)
	_, err := w.resource(u.GetKind(), u.GetNamespace()).Apply(w.Context(), u.GetName(), u, metav1.ApplyOptions{FieldManager: manager, Force: true})
	w.must(err)
}

// edit is a merge patch, as `kubectl edit` sends: strategic for the built-in kinds.
func (w *world) edit(ref, patch string) {
	w.Helper()
	patchType := types.StrategicMergePatchType
	if strings.HasPrefix(ref, "Widget") || strings.HasPrefix(ref, "InstalledAddon") {
		patchType = types.MergePatchType
	}
	raw, err := json.Marshal(w.parse(patch).Object)
	w.must(err)
	w.patch(ref, "kubectl-edit", patchType, string(raw))
}

func (w *world) jsonPatch(ref, patch string) {
	w.Helper()
	w.patch(ref, "kubectl-patch", types.JSONPatchType, patch)
}

// scale does what the autoscaler's controller does.
func (w *world) scale(ref, replicas string) {
	w.Helper()
	w.patch(ref, "kube-controller-manager", types.MergePatchType, `{"spec":{"replicas":`+replicas+`}}`, "scale")
}

func (w *world) patch(ref, manager string, patchType types.PatchType, patch string, subresource ...string) {
	w.Helper()
	client, name := w.locate(ref)
	_, err := client.Patch(w.Context(), name, patchType, []byte(patch), metav1.PatchOptions{FieldManager: manager}, subresource...)
	w.must(err)
}

func (w *world) remove(ref string) {
	w.Helper()
	client, name := w.locate(ref)
	w.must(client.Delete(w.Context(), name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
}

// find returns an object, or nil.
func (w *world) find(ref string) *unstructured.Unstructured {
	w.Helper()
	client, name := w.locate(ref)
	u, err := client.Get(w.Context(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	w.must(err)
	return u
}

// names lists the objects of a kind in a namespace.
func (w *world) names(kind, namespace string) []string {
	w.Helper()
	list, err := w.resource(kind, namespace).List(w.Context(), metav1.ListOptions{})
	w.must(err)
	var names []string
	for _, u := range list.Items {
		names = append(names, u.GetName())
	}
	return names
}

// field returns what kubectl prints for a JSONPath, without its braces.
func (w *world) field(ref, path string) string {
	w.Helper()
	u := w.find(ref)
	if u == nil {
		w.Fatalf("%s does not exist", ref)
	}
	parsed := jsonpath.New("").AllowMissingKeys(true)
	w.must(parsed.Parse("{" + path + "}"))
	var b strings.Builder
	w.must(parsed.Execute(&b, u.Object))
	return b.String()
}

func (w *world) uid(ref string) string {
	w.Helper()
	return w.field(ref, ".metadata.uid")
}

func (w *world) has(ref, path, want string) {
	w.Helper()
	if got := w.field(ref, path); got != w.expand(want) {
		w.Errorf("%s has %s = %q, want %q", ref, path, got, w.expand(want))
	}
}

// exist expects objects to be there, and not on their way out.
func (w *world) exist(refs ...string) {
	w.Helper()
	for _, ref := range refs {
		if u := w.find(ref); u == nil || u.GetDeletionTimestamp() != nil {
			w.Errorf("%s was deleted", ref)
		}
	}
}

func (w *world) gone(refs ...string) {
	w.Helper()
	for _, ref := range refs {
		if w.find(ref) != nil {
			w.Errorf("%s exists", ref)
		}
	}
}

func (w *world) record() string { return "InstalledAddon/" + w.state() + "/" + w.name }
func (w *world) lease() string  { return "Lease/" + w.state() + "/addon." + w.name }

// condition returns "status reason" of one of the record's conditions.
func (w *world) condition(conditionType string) string {
	w.Helper()
	return w.field(w.record(), `.status.conditions[?(@.type=="`+conditionType+`")]['status','reason']`)
}
