package desired

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/addon/internal/plan"
	"github.com/fitout-dev/fitout/internal/object"
)

// linkWebhooks finds the workloads that serve the add-on's webhooks and
// aggregated APIs, and what depends on them.
func (s *Set) linkWebhooks(objects []object.Object) {
	byID := make(map[object.ID]*Object, len(s.Objects))
	for _, o := range s.Objects {
		byID[o.ID] = o
	}
	needs, gates := make(map[*CRD][]object.ID), make(map[*CRD][]object.ID)
	for _, o := range objects {
		caller, webhooks := byID[object.IDOf(o.Unstructured)], admissionWebhooks(o.Unstructured)
		for _, webhook := range webhooks {
			s.Webhooks = append(s.Webhooks, object.String(webhook, "name"))
		}
		for i, client := range clientConfigs(o.Unstructured) {
			var backends []object.ID
			if service := byID[object.NewID(object.Service, object.String(client, "service", "namespace"), object.String(client, "service", "name"))]; service != nil {
				backends = append([]object.ID{service.ID}, selected(service.Decode(), objects)...)
			}
			// A webhook whose server could not even be written must not be registered.
			// It cannot wait for the server to be ready: many first edit their webhook.
			if caller.Stage == plan.Extensions {
				caller.Needs = append(caller.Needs, backends...)
			}
			for kind, crd := range s.CRDs {
				if crd.ID == caller.ID && client != nil || webhooks != nil && intercepts(webhooks[i], kind.Group, crd.Plural) {
					needs[crd], gates[crd] = append(needs[crd], caller.ID), append(gates[crd], backends...)
				}
			}
		}
	}
	for _, o := range s.Objects {
		if crd := s.CRDs[o.ID.GroupKind()]; crd != nil {
			o.Gates = append([]object.ID{crd.ID}, gates[crd]...)
			o.Needs = slices.Concat(o.Needs, needs[crd], gates[crd])
		}
	}
}

func admissionWebhooks(u *unstructured.Unstructured) []map[string]any {
	if kind := u.GroupVersionKind().GroupKind(); kind != object.MutatingWebhooks && kind != object.ValidatingWebhooks {
		return nil
	}
	return object.Maps(u.Object, "webhooks")
}

// clientConfigs returns the parts of u that tell the API server whom to call,
// one for each webhook. Each has a service and a caBundle, or is nil.
func clientConfigs(u *unstructured.Unstructured) []map[string]any {
	switch u.GroupVersionKind().GroupKind() {
	case object.CRD:
		return []map[string]any{object.Map(u.Object, "spec", "conversion", "webhook", "clientConfig")}
	case object.APIService:
		return []map[string]any{object.Map(u.Object, "spec")}
	}
	var configs []map[string]any
	for _, webhook := range admissionWebhooks(u) {
		configs = append(configs, object.Map(webhook, "clientConfig"))
	}
	return configs
}

// intercepts reports whether an admission webhook has a rule for a resource.
func intercepts(webhook map[string]any, group, plural string) bool {
	names := func(rule map[string]any, key, want string) bool {
		values, _, _ := unstructured.NestedStringSlice(rule, key)
		return slices.ContainsFunc(values, func(value string) bool {
			value = strings.TrimSuffix(value, "/*")
			return value == want || value == "*"
		})
	}
	return slices.ContainsFunc(object.Maps(webhook, "rules"), func(rule map[string]any) bool {
		return names(rule, "apiGroups", group) && names(rule, "resources", plural)
	})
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
