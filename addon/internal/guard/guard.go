// Package guard finds out what would be lost with an object, before it is deleted.
package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/addon/internal/kube"
	"github.com/fitout-dev/fitout/addon/internal/plan"
	"github.com/fitout-dev/fitout/internal/object"
)

// A Guard judges the deletions of one run, at one moment: it remembers what it read.
type Guard struct {
	Client *kube.Client
	Kinds  *kube.Kinds
	// Going has the objects that the run deletes. Their loss is intended.
	Going map[object.ID]types.UID

	dependents kube.Memo[string, dependents] // by namespace
}

// Loss returns what deleting the object would destroy, as a clause such as
// "it holds data", or "" if nothing. A question that the user may not ask, or
// that a dead API cannot answer, counts as a loss. Other failures are errors.
func (g *Guard) Loss(ctx context.Context, id object.ID, live *plan.Live) (string, error) {
	loss, err := g.loss(ctx, id, live)
	if _, down := errors.AsType[kube.DownError](err); down || apierrors.IsForbidden(err) || kube.SilentConversion(err) {
		return fmt.Sprintf("what it holds cannot be checked (%v)", err), nil
	}
	if err != nil {
		return "", fmt.Errorf("checking what would be lost with %s: %w", id, err)
	}
	return loss, nil
}

func (g *Guard) loss(ctx context.Context, id object.ID, live *plan.Live) (loss string, err error) {
	switch kind := id.GroupKind(); {
	case live.HoldsData || slices.Contains(dataKinds, kind):
		loss = "it holds data"
	case kind == object.CRD:
		loss, err = g.instances(ctx, id)
	case kind == object.Namespace:
		loss, err = g.contents(ctx, id.Name)
	}
	if loss != "" || err != nil {
		return loss, err
	}
	return g.cascade(ctx, id, live.UID)
}

// dataKinds are those whose every object is data.
var dataKinds = []schema.GroupKind{
	object.Claim,
	object.Volume,
	{Group: "snapshot.storage.k8s.io", Kind: "VolumeSnapshot"},
	{Group: "snapshot.storage.k8s.io", Kind: "VolumeSnapshotContent"},
}

func (g *Guard) instances(ctx context.Context, crd object.ID) (string, error) {
	r, served := g.Kinds.Defined(crd.Name)
	if !served {
		return "it serves no version, so its instances cannot be counted", nil
	}
	found, err := g.first(ctx, r, metav1.NamespaceAll, func(object.ID, metav1.Object) bool { return true })
	if err != nil || found == nil {
		return "", err
	}
	return fmt.Sprintf("it has instances, such as %s", found), nil
}

func (g *Guard) contents(ctx context.Context, namespace string) (string, error) {
	resources, err := g.Kinds.Contents()
	if err != nil {
		return "", err
	}
	var (
		mu     sync.Mutex
		others []object.ID
	)
	err = kube.Each(ctx, resources, func(ctx context.Context, r kube.Resource) error {
		if r.Kind == "Event" && object.BuiltIn(r.Group) || r.GroupKind() == (schema.GroupKind{Group: "coordination.k8s.io", Kind: "Lease"}) {
			return nil
		}
		found, err := g.first(ctx, r, namespace, g.standsAlone)
		if found != nil {
			mu.Lock()
			defer mu.Unlock()
			others = append(others, *found)
		}
		return err
	})
	if err != nil || others == nil {
		return "", err
	}
	return fmt.Sprintf("it holds other objects, such as %s", slices.MinFunc(others, object.ID.Compare)), nil
}

// standsAlone reports whether an object in a namespace is there in its own
// right, rather than made by Kubernetes or on behalf of another object.
func (g *Guard) standsAlone(id object.ID, m metav1.Object) bool {
	if plan.Observe(m).HoldsData || slices.Contains(dataKinds, id.GroupKind()) {
		return !slices.ContainsFunc(m.GetOwnerReferences(), isPod)
	}
	switch id.GroupKind() {
	case object.ServiceAccount:
		if id.Name == "default" {
			return false
		}
	case object.ConfigMap:
		if id.Name == "kube-root-ca.crt" || id.Name == "openshift-service-ca.crt" {
			return false
		}
	case object.Endpoints:
		if g.Going[object.NewID(object.Service, id.Namespace, id.Name)] != "" {
			return false
		}
	}
	// An owner in the same namespace is judged in its own turn.
	return len(m.GetOwnerReferences()) == 0 || slices.ContainsFunc(m.GetOwnerReferences(), func(ref metav1.OwnerReference) bool {
		namespaced, _ := g.Kinds.Namespaced(kube.OwnerKind(ref))
		return !namespaced && g.Going[object.NewID(kube.OwnerKind(ref), "", ref.Name)] != ref.UID
	})
}

// first returns an object of the resource that matches and is not on its way out, or nil.
func (g *Guard) first(ctx context.Context, r kube.Resource, namespace string, match func(object.ID, metav1.Object) bool) (*object.ID, error) {
	var found *object.ID
	err := g.Client.ReadMetadata(r).List(ctx, namespace, "", func(m *metav1.PartialObjectMetadata) bool {
		id := object.NewID(r.GroupKind(), m.Namespace, m.Name)
		if g.Going[id] != m.UID && m.DeletionTimestamp == nil && match(id, m) {
			found = &id
		}
		return found == nil
	})
	return found, kube.IgnoreNotFound(err)
}
