package desired

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fitout-dev/fitout/internal/object"
)

// configContents returns a hash of the content of each ConfigMap, Secret and
// ServiceAccount. Metadata is not content.
func configContents(objects []object.Object) (map[object.ID]string, error) {
	contents := make(map[object.ID]string)
	for _, o := range objects {
		if !object.IsConfig(o.GroupVersionKind().GroupKind()) {
			continue
		}
		raw, err := json.Marshal(object.ConfigContent(o.Unstructured))
		if err != nil {
			return nil, o.Errorf("%w", err)
		}
		contents[object.IDOf(o.Unstructured)] = hash(string(raw))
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

// link finds the relations that take more than one object to see.
func (s *Set) link(objects []object.Object) {
	for _, o := range objects {
		switch o.GroupVersionKind().GroupKind() {
		case object.Autoscaler:
			s.Autoscaled[ScaleTarget(o.Unstructured)] = true
		case object.MutatingWebhooks, object.ValidatingWebhooks:
			for _, webhook := range object.Maps(o.Object, "webhooks") {
				s.Webhooks = append(s.Webhooks, object.String(webhook, "name"))
			}
		}
	}
	// A webhook that is registered without its server can block the whole cluster.
	byID := make(map[object.ID]*Object, len(s.Objects))
	for _, o := range s.Objects {
		byID[o.ID] = o
	}
	for _, o := range objects {
		for _, client := range clientConfigs(o.Unstructured) {
			service := byID[object.NewID(object.Service, object.String(client, "service", "namespace"), object.String(client, "service", "name"))]
			if service == nil {
				continue
			}
			backends := selected(service.Decode(), objects)
			s.Backends = append(s.Backends, backends...)
			if caller := byID[object.IDOf(o.Unstructured)]; caller.Stage > service.Stage {
				caller.Needs = append(append(caller.Needs, service.ID), backends...)
			}
		}
	}
}

// selected returns the long-running workloads whose pods a Service selects.
func selected(service *unstructured.Unstructured, objects []object.Object) []object.ID {
	selector := object.Map(service.Object, "spec", "selector")
	var ids []object.ID
	for _, o := range objects {
		id := object.IDOf(o.Unstructured)
		labels := object.Map(object.PodTemplate(o.Unstructured), "metadata", "labels")
		matches := len(selector) > 0 && id.Namespace == service.GetNamespace() && id.Group != object.Job.Group
		for key := range selector {
			matches = matches && labels[key] != nil && object.String(labels, key) == object.String(selector, key)
		}
		if matches {
			ids = append(ids, id)
		}
	}
	return ids
}

// ScaleTarget returns the object that an autoscaler scales.
func ScaleTarget(autoscaler *unstructured.Unstructured) object.ID {
	ref := object.Map(autoscaler.Object, "spec", "scaleTargetRef")
	kind := schema.FromAPIVersionAndKind(object.String(ref, "apiVersion"), object.String(ref, "kind"))
	return object.NewID(kind.GroupKind(), autoscaler.GetNamespace(), object.String(ref, "name"))
}
