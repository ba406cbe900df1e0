// Package guard finds out what would be lost with an object, before it is deleted.
package guard

import (
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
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

	claims kube.Memo[string, map[types.UID]object.ID] // by namespace, then by owner
}

// Loss returns what deleting the object would destroy, as a clause such as
// "it holds data", or "" if nothing. If it cannot find out, it fails: a
// question that was not answered is not a yes.
func (g *Guard) Loss(ctx context.Context, id object.ID, live *plan.Live) (string, error) {
	switch kind := id.GroupKind(); {
	case live.HoldsData || kind == object.Claim || kind == object.Volume || isSnapshot(kind):
		return "it holds data", nil
	case kind == object.CRD:
		return g.instances(ctx, id)
	case kind == object.Namespace:
		return g.contents(ctx, id.Name)
	}
	loss, err := g.ownedClaim(ctx, id, live.UID)
	if apierrors.IsForbidden(err) && id.GroupKind() != object.StatefulSet && object.BuiltIn(id.Group) {
		return "", nil // too unlikely an owner to demand the right to list claims for
	}
	return loss, err
}

func isSnapshot(kind schema.GroupKind) bool {
	return kind.Group == "snapshot.storage.k8s.io" && (kind.Kind == "VolumeSnapshot" || kind.Kind == "VolumeSnapshotContent")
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
	if plan.Observe(m).HoldsData || isSnapshot(id.GroupKind()) {
		return true
	}
	switch id.GroupKind() {
	case object.Claim:
		return !slices.ContainsFunc(m.GetOwnerReferences(), isPod)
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
		namespaced, _ := g.Kinds.Namespaced(kindOf(ref))
		return !namespaced && g.Going[object.NewID(kindOf(ref), "", ref.Name)] != ref.UID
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

// ownedClaim finds a claim that the garbage collector would delete after the
// object: one of a StatefulSet with such a retention policy, or of a database's
// custom resource.
func (g *Guard) ownedClaim(ctx context.Context, id object.ID, uid types.UID) (string, error) {
	owners, err := g.claims.Get(id.Namespace, func() (map[types.UID]object.ID, error) { return g.claimOwners(ctx, id.Namespace) })
	if claim, owned := owners[uid]; owned {
		return fmt.Sprintf("it would take %s with it", claim), nil
	}
	return "", err
}

// claimOwners maps every direct and indirect owner of a claim in the namespace
// to one such claim. A pod's own claim is scratch space, and does not count.
func (g *Guard) claimOwners(ctx context.Context, namespace string) (map[types.UID]object.ID, error) {
	type link struct {
		owner metav1.OwnerReference
		claim object.ID
	}
	var queue []link
	follow := func(m metav1.Object, claim object.ID) {
		for _, ref := range m.GetOwnerReferences() {
			queue = append(queue, link{ref, claim})
		}
	}
	claims := kube.Resource{GroupVersionResource: corev1.SchemeGroupVersion.WithResource("persistentvolumeclaims")}
	err := g.Client.ReadMetadata(claims).List(ctx, namespace, "", func(m *metav1.PartialObjectMetadata) bool {
		follow(m, object.NewID(object.Claim, m.Namespace, m.Name))
		return true
	})
	owners := make(map[types.UID]object.ID)
	for ; err == nil && len(queue) > 0; queue = queue[1:] {
		next := queue[0]
		if _, seen := owners[next.owner.UID]; seen || isPod(next.owner) {
			continue
		}
		owners[next.owner.UID] = next.claim
		r, unknown := g.Kinds.Preferred(kindOf(next.owner))
		if unknown != nil {
			continue
		}
		within := ""
		if r.Namespaced {
			within = next.claim.Namespace
		}
		owner, getErr := g.Client.Metadata(r, within).Get(ctx, next.owner.Name, metav1.GetOptions{})
		if getErr == nil {
			follow(owner, next.claim)
		}
		err = kube.IgnoreNotFound(getErr)
	}
	return owners, err
}

func kindOf(ref metav1.OwnerReference) schema.GroupKind {
	return schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()
}

func isPod(ref metav1.OwnerReference) bool { return kindOf(ref) == object.Pod }
