package record

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/addon/internal/kube"
	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/object"
)

// Rights returns what writing the add-on's state takes, given what the cluster serves.
func (s Store) Rights(name string, kinds *kube.Kinds, deleting bool) []kube.Right {
	var rights []kube.Right
	need := func(resource schema.GroupResource, namespace, name string, verbs ...string) {
		for _, verb := range verbs {
			rights = append(rights, kube.Right{Verb: verb, Resource: resource, Namespace: namespace, Name: name})
		}
	}
	need(secrets.GroupResource(), s.Namespace, "", "get", "list", "create", "delete")
	need(coordinationv1.Resource("leases"), s.Namespace, leaseName(name), "get", "create", "update", "delete")
	need(records.GroupResource(), s.Namespace, name, "create", "patch", "update")
	need(schema.GroupResource{Group: records.Group, Resource: records.Resource + "/status"}, s.Namespace, name, "update")
	if deleting {
		need(records.GroupResource(), s.Namespace, name, "delete")
	}
	if _, known := kinds.Namespaced(records.GroupKind()); !known {
		need(schema.GroupResource{Group: object.CRD.Group, Resource: "customresourcedefinitions"}, "", records.CRDName(), "create", "patch")
	}
	return rights
}

// Install creates the state namespace and the records' CRD, where they are
// missing. It never changes one that exists.
func (s Store) Install(ctx context.Context, name string, kinds *kube.Kinds) error {
	// A user who may not read the namespace relies on an administrator for it.
	if _, err := s.Client.Core.Namespaces().Get(ctx, s.Namespace, metav1.GetOptions{}); apierrors.IsNotFound(err) {
		_, err := s.Client.Core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
			Name: s.Namespace, Annotations: map[string]string{v1alpha1.AnnotationCreatedFor: name},
		}}, metav1.CreateOptions{FieldManager: v1alpha1.FieldManager})
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("creating the namespace %s for fitout's records: %w", s.Namespace, err)
		}
	}
	if _, known := kinds.Namespaced(records.GroupKind()); known {
		return nil
	}
	crds, err := kinds.Preferred(object.CRD)
	if err != nil {
		return fmt.Errorf("installing fitout's CRD: %w", err)
	}
	crd := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(v1alpha1.CRD), crd); err != nil {
		return err
	}
	if _, err := s.Client.Create(ctx, crds, crd); err != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("installing fitout's CRD: %w", err)
	}
	return nil
}

// Create makes a blank record, for blobs to belong to, as soon as its kind is served.
func (s Store) Create(ctx context.Context, r *Record) error {
	blank := &unstructured.Unstructured{}
	blank.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(records.Kind))
	blank.SetName(r.Name)
	blank.SetNamespace(s.Namespace)
	err := wait.PollUntilContextCancel(ctx, 25*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		created, err := s.Client.Create(ctx, records, blank)
		if apierrors.IsConflict(err) {
			return false, ErrOvertaken
		}
		if err == nil {
			r.ObjectMeta = created.ObjectMeta
		}
		return err == nil, kube.IgnoreNotFound(err)
	})
	if err != nil {
		return fmt.Errorf("creating the record of %s: %w", r.Name, err)
	}
	return nil
}
