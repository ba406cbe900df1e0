package guard

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/addon/internal/kube"
	"github.com/fitout-dev/fitout/addon/internal/plan"
	"github.com/fitout-dev/fitout/internal/object"
)

// dependents is what the garbage collector could take away in a namespace, or
// in the whole cluster.
type dependents struct {
	// byOwner has, for each direct or indirect owner of data, one such object.
	byOwner map[types.UID]object.ID
	// blind is why some of that could not be listed, or its owners read.
	blind error
}

// cascade finds data that the garbage collector would delete after the object:
// a claim of a StatefulSet with such a retention policy, the password of a
// database's custom resource, the namespace of a tenant.
func (g *Guard) cascade(ctx context.Context, id object.ID, uid types.UID) (string, error) {
	found, err := g.dependents.Get(id.Namespace, func() (dependents, error) { return g.findDependents(ctx, id.Namespace) })
	if data, owned := found.byOwner[uid]; owned {
		return fmt.Sprintf("it would take %s with it", data), nil
	}
	// Other kinds are too unlikely an owner to demand more rights for.
	if err == nil && (id.GroupKind() == object.StatefulSet || !object.BuiltIn(id.Group)) {
		err = found.blind
	}
	return "", err
}

// A link is an owner that is yet to be followed upward from some data.
type link struct {
	owner metav1.OwnerReference
	data  object.ID
}

func linksOf(m metav1.Object, data object.ID) []link {
	var links []link
	for _, ref := range m.GetOwnerReferences() {
		if !isPod(ref) { // a pod's own claim is scratch space
			links = append(links, link{ref, data})
		}
	}
	return links
}

func (g *Guard) findDependents(ctx context.Context, namespace string) (dependents, error) {
	found := dependents{byOwner: make(map[types.UID]object.ID)}
	var queue []link
	whole := append([]schema.GroupKind{object.Namespace, object.CRD}, dataKinds...)
	for _, kind := range append(whole, object.Secret, object.ConfigMap) {
		r, unserved := g.Kinds.Preferred(kind)
		if unserved != nil || !r.Namespaced && namespace != "" { // what has a namespace owns nothing outside it
			continue
		}
		err := g.Client.ReadMetadata(r).List(ctx, namespace, "", func(m *metav1.PartialObjectMetadata) bool {
			if slices.Contains(whole, kind) || plan.Observe(m).HoldsData {
				queue = append(queue, linksOf(m, object.NewID(kind, m.Namespace, m.Name))...)
			}
			return true
		})
		if apierrors.IsForbidden(err) {
			found.blind = err
		} else if err != nil {
			return found, err
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		next := queue[0]
		if _, seen := found.byOwner[next.owner.UID]; seen {
			continue
		}
		found.byOwner[next.owner.UID] = next.data
		switch owner, err := g.Client.Owner(ctx, g.Kinds, next.owner, next.data.Namespace); {
		case owner != nil:
			queue = append(queue, linksOf(owner, next.data)...)
		case err != nil:
			found.blind = err
		}
	}
	return found, nil
}

func isPod(ref metav1.OwnerReference) bool { return kube.OwnerKind(ref) == object.Pod }
