package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/util/retry"
	"k8s.io/kube-openapi/pkg/spec3"
)

// firstContact bounds the wait for a server that accepts packets and says nothing.
const firstContact = 20 * time.Second

// ErrNoSuchKind means that the cluster certainly holds no object of a kind.
var ErrNoSuchKind = errors.New("the cluster has no such kind")

// A Resource is a kind at one version, as the API serves it.
type Resource struct {
	schema.GroupVersionResource
	Kind       string
	Namespaced bool
	// Stored resources can be listed and deleted, unlike reviews and metrics.
	Stored bool
}

// Kinds is what a cluster served at one moment.
type Kinds struct {
	served map[schema.GroupKind][]Resource // the preferred version first
	down   map[schema.GroupVersion]error
}

// Discover asks the cluster what it serves. An aggregated API that is down
// fails only the lookups that concern it.
func (c *Client) Discover(ctx context.Context) (*Kinds, error) {
	ctx, cancel := context.WithTimeout(ctx, firstContact)
	defer cancel()
	groups, lists, err := discovery.ServerGroupsAndResourcesWithContext(ctx, c.discovery)
	down, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	switch {
	case apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err):
		return nil, fmt.Errorf("the cluster at %s refuses your credentials: %w; check your kubeconfig and context", c.host, err)
	case err != nil && !partial:
		return nil, fmt.Errorf("cannot reach the cluster at %s: %w; check that it runs, and your kubeconfig and context", c.host, err)
	}
	preferred := make(map[string]bool, len(groups))
	for _, group := range groups {
		preferred[group.PreferredVersion.GroupVersion] = true
	}
	kinds := &Kinds{served: make(map[schema.GroupKind][]Resource), down: down}
	for _, list := range lists {
		gv, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			return nil, fmt.Errorf("reading the cluster's kinds: %w", err)
		}
		for _, r := range list.APIResources {
			if strings.Contains(r.Name, "/") {
				continue
			}
			kind := gv.WithKind(r.Kind).GroupKind()
			at := len(kinds.served[kind])
			if preferred[list.GroupVersion] {
				at = 0
			}
			kinds.served[kind] = slices.Insert(kinds.served[kind], at, Resource{
				GroupVersionResource: gv.WithResource(r.Name),
				Kind:                 r.Kind,
				Namespaced:           r.Namespaced,
				Stored:               slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "delete"),
			})
		}
	}
	return kinds, nil
}

// Preferred returns a kind at its preferred version.
func (k *Kinds) Preferred(kind schema.GroupKind) (Resource, error) {
	if served := k.served[kind]; len(served) > 0 {
		return served[0], nil
	}
	for gv := range k.down {
		if gv.Group == kind.Group {
			return Resource{}, DownError{gv}
		}
	}
	return Resource{}, ErrNoSuchKind
}

// Namespaced tells a kind's scope, if the cluster serves it.
func (k *Kinds) Namespaced(kind schema.GroupKind) (namespaced, known bool) {
	r, err := k.Preferred(kind)
	return r.Namespaced, err == nil
}

// Lookup returns a kind at the given version, or an error that says what to
// write instead.
func (k *Kinds) Lookup(want schema.GroupVersionKind) (Resource, error) {
	served := k.served[want.GroupKind()]
	for _, r := range served {
		if r.Version == want.Version {
			return r, nil
		}
	}
	if k.down[want.GroupVersion()] != nil {
		return Resource{}, DownError{want.GroupVersion()}
	}
	if len(served) == 0 { // it may have moved to another group, as Deployment and Ingress did
		for _, r := range k.all() {
			if strings.EqualFold(r.Kind, want.Kind) {
				served = append(served, r)
			}
		}
	}
	if len(served) == 0 {
		return Resource{}, fmt.Errorf("the cluster has no kind %s in %s; check the spelling, or install its CustomResourceDefinition first or in this add-on", want.Kind, want.GroupVersion())
	}
	return Resource{}, fmt.Errorf("the cluster does not serve %s in %s; it serves %s in %s", want.Kind, want.GroupVersion(), served[0].Kind, served[0].GroupVersion())
}

// Contents returns every stored kind that a namespace can hold. It fails if an
// API is down, since then nobody can say what a namespace holds.
func (k *Kinds) Contents() ([]Resource, error) {
	if len(k.down) > 0 {
		return nil, DownError{slices.MinFunc(slices.Collect(maps.Keys(k.down)), func(a, b schema.GroupVersion) int {
			return strings.Compare(a.String(), b.String())
		})}
	}
	return slices.DeleteFunc(k.all(), func(r Resource) bool { return !r.Namespaced || !r.Stored }), nil
}

// Defined returns the kind that the CRD of that name defines, if it is served.
func (k *Kinds) Defined(crd string) (Resource, bool) {
	for _, served := range k.served {
		if served[0].CRDName() == crd {
			return served[0], true
		}
	}
	return Resource{}, false
}

// all returns each kind at its preferred version, in a fixed order.
func (k *Kinds) all() []Resource {
	all := make([]Resource, 0, len(k.served))
	for _, served := range k.served {
		all = append(all, served[0])
	}
	slices.SortFunc(all, func(a, b Resource) int { return strings.Compare(a.String(), b.String()) })
	return all
}

// A DownError means that an aggregated API does not answer.
type DownError struct{ API schema.GroupVersion }

func (e DownError) Error() string {
	return fmt.Sprintf("the API %s is down; see kubectl describe apiservice %s.%s", e.API, e.API.Version, e.API.Group)
}

// GroupKind returns the resource's kind.
func (r Resource) GroupKind() schema.GroupKind { return schema.GroupKind{Group: r.Group, Kind: r.Kind} }

// CRDName returns the name that the resource's CRD has, if it has one.
func (r Resource) CRDName() string { return r.GroupResource().String() }

// Schema downloads the schemas by which the server merges the kinds of gv.
func (c *Client) Schema(ctx context.Context, gv schema.GroupVersion) (managedfields.TypeConverter, error) {
	path := "/openapi/v3/apis/" + gv.String()
	if gv.Group == "" {
		path = "/openapi/v3/api/" + gv.Version
	}
	var raw []byte
	// A new CRD's schema is published a little after its kind is served.
	err := retry.OnError(wait.Backoff{Steps: 20, Duration: 500 * time.Millisecond}, apierrors.IsNotFound, func() (err error) {
		raw, err = c.discovery.RESTClient().Get().AbsPath(path).SetHeader("Accept", runtime.ContentTypeJSON).DoRaw(ctx)
		return err
	})
	if err != nil {
		// Not wrapped: a missing schema must not pass for a missing object.
		return nil, fmt.Errorf("reading the schema of %s: %s", gv, err.Error())
	}
	var document struct {
		Components spec3.Components `json:"components"`
	}
	if err := json.Unmarshal(raw, &document); err != nil {
		return nil, fmt.Errorf("reading the schema of %s: %w", gv, err)
	}
	return managedfields.NewTypeConverter(document.Components.Schemas, false)
}
