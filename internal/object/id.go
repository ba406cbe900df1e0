// Package object holds what the renderers and the engine both know about a
// Kubernetes object: its identity, the faults that show without a cluster, and
// where it keeps its pods.
package object

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// An Object is a rendered object and the place that it came from.
type Object struct {
	*unstructured.Unstructured
	// Origin is a position such as "app.yaml:12" or "main.jsonnet: web.deploy".
	// It may be empty.
	Origin string
}

// An ID identifies an object. The API version is no part of it: one object is
// served at every version of its kind.
type ID struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// IDOf returns the identity of u.
func IDOf(u *unstructured.Unstructured) ID {
	return NewID(u.GroupVersionKind().GroupKind(), u.GetNamespace(), u.GetName())
}

// NewID returns the identity of an object of the given kind.
func NewID(kind schema.GroupKind, namespace, name string) ID {
	return ID{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}
}

// GroupKind returns the object's kind with its API group.
func (id ID) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: id.Group, Kind: id.Kind}
}

// String returns "Kind namespace/name", or "Kind name" without a namespace.
func (id ID) String() string {
	if id.Namespace == "" {
		return id.Kind + " " + id.Name
	}
	return id.Kind + " " + id.Namespace + "/" + id.Name
}

// Compare orders IDs by kind, group, namespace and name.
func (id ID) Compare(other ID) int {
	return cmp.Or(
		cmp.Compare(id.Kind, other.Kind),
		cmp.Compare(id.Group, other.Group),
		cmp.Compare(id.Namespace, other.Namespace),
		cmp.Compare(id.Name, other.Name),
	)
}
