package desired

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fitout-dev/fitout/internal/object"
)

// configContents returns a hash of the content of each ConfigMap, Secret and
// ServiceAccount. Metadata and ignored fields are not content.
func configContents(objects []object.Object, ignored ignores) (map[object.ID]string, error) {
	contents := make(map[object.ID]string)
	for _, o := range objects {
		if !object.IsConfig(o.GroupVersionKind().GroupKind()) {
			continue
		}
		id, ours := object.IDOf(o.Unstructured), o.Unstructured
		for _, path := range ignored.of(id) {
			ours = ours.DeepCopy()
			path.Remove(ours)
		}
		raw, err := json.Marshal(object.ConfigContent(ours))
		if err != nil {
			return nil, o.Errorf("%w", err)
		}
		contents[id] = hash(string(raw))
	}
	return contents, nil
}

// configHash returns the hash that makes a workload roll when its config
// changes. Only kinds that roll get one: a Job would run again, and a
// CronJob's next pod reads the new config anyway.
func configHash(u *unstructured.Unstructured, salt string, contents map[object.ID]string) string {
	switch u.GroupVersionKind().GroupKind() {
	case object.Deployment, object.DaemonSet, object.StatefulSet:
	default:
		return ""
	}
	template := object.PodTemplate(u)
	parts := []string{salt}
	for _, id := range object.Uses(template, u.GetNamespace()) {
		if content, declared := contents[id]; declared {
			parts = append(parts, id.String(), content)
		}
	}
	if len(parts) == 1 || template == nil {
		return ""
	}
	return hash(parts...)
}

// needs returns what u cannot be written, or cannot work, without.
func needs(u *unstructured.Unstructured, crd *CRD) []object.ID {
	var ids []object.ID
	namespace := u.GetNamespace()
	if namespace != "" {
		ids = append(ids, object.NewID(object.Namespace, "", namespace))
	}
	if crd != nil {
		ids = append(ids, crd.ID)
	}
	if account := tokenAccount(u); account != "" {
		ids = append(ids, object.NewID(object.ServiceAccount, namespace, account))
	}
	if template := object.PodTemplate(u); template != nil {
		ids = append(ids, object.Uses(template, namespace)...)
		if name := object.String(template, "spec", "priorityClassName"); name != "" {
			ids = append(ids, object.ID{Group: "scheduling.k8s.io", Kind: "PriorityClass", Name: name})
		}
		if name := object.String(template, "spec", "runtimeClassName"); name != "" {
			ids = append(ids, object.ID{Group: "node.k8s.io", Kind: "RuntimeClass", Name: name})
		}
	}
	switch u.GroupVersionKind().GroupKind() {
	case object.RoleBinding, object.ClusterRoleBinding:
		role := object.NewID(object.ClusterRole, "", object.String(u.Object, "roleRef", "name"))
		if object.String(u.Object, "roleRef", "kind") == object.Role.Kind {
			role = object.NewID(object.Role, namespace, role.Name)
		}
		ids = append(ids, role)
	}
	return ids
}

// tokenAccount returns the ServiceAccount whose token a Secret is to hold, or "".
func tokenAccount(u *unstructured.Unstructured) string {
	if u.GroupVersionKind().GroupKind() != object.Secret || u.Object["type"] != string(corev1.SecretTypeServiceAccountToken) {
		return ""
	}
	return u.GetAnnotations()[corev1.ServiceAccountNameKey]
}

// ScaleTarget returns the object that an autoscaler scales.
func ScaleTarget(autoscaler *unstructured.Unstructured) object.ID {
	ref := object.Map(autoscaler.Object, "spec", "scaleTargetRef")
	kind := schema.FromAPIVersionAndKind(object.String(ref, "apiVersion"), object.String(ref, "kind"))
	return object.NewID(kind.GroupKind(), autoscaler.GetNamespace(), object.String(ref, "name"))
}
