package addon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fitout-dev/fitout/addon/internal/desired"
	"github.com/fitout-dev/fitout/addon/internal/kube"
	"github.com/fitout-dev/fitout/addon/internal/plan"
	"github.com/fitout-dev/fitout/internal/object"
)

// survey lays out the run's steps and removals, and reads the metadata of their
// objects: for a settled add-on, one list for each kind.
func (r *run) survey(ctx context.Context) error {
	var err error
	r.set, err = desired.Build(desired.Input{
		Objects: r.target.objects, Namespace: r.target.namespace, Ignore: r.target.ignore,
		Salt: r.record.Inventory.Salt, Namespaced: r.kinds.Namespaced,
	})
	if err != nil {
		return err
	}
	r.target.objects = nil // the set holds them in far less memory

	entries := byID(r.record.Inventory.Entries)
	r.laySteps(entries)
	r.layRemovals()
	if err := r.observe(ctx); err != nil {
		return err
	}
	if err := r.addNamespaces(ctx); err != nil {
		return err
	}
	for _, m := range r.removals {
		m.forget = m.err == nil && (m.live == nil || !r.owner.MayDelete(m.entry, m.live))
	}
	return r.claimAll(ctx, entries)
}

func byID(entries []plan.Entry) map[object.ID]plan.Entry {
	found := make(map[object.ID]plan.Entry, len(entries))
	for _, e := range entries {
		found[e.ID] = e
	}
	return found
}

func (r *run) laySteps(entries map[object.ID]plan.Entry) {
	r.byID = make(map[object.ID]*step, len(r.set.Objects))
	for _, o := range r.set.Objects {
		s := &step{Object: o, entry: entries[o.ID], change: Change{ID: ID(o.ID), Action: Unchanged}}
		s.entry.ID = o.ID
		s.resource, s.err = r.resolve(o.ID.GroupKind().WithVersion(o.Version))
		r.steps, r.byID[o.ID] = append(r.steps, s), s
	}
}

// resolve returns the resource to which a kind will be written. The add-on's
// own CRDs count as they will be, not as they are.
func (r *run) resolve(kind schema.GroupVersionKind) (kube.Resource, error) {
	crd := r.set.CRDs[kind.GroupKind()]
	if crd == nil {
		return r.kinds.Lookup(kind)
	}
	if !slices.Contains(crd.Versions(), kind.Version) {
		return kube.Resource{}, fmt.Errorf("%s does not serve the version %s; it serves %v", crd.ID, kind.Version, crd.Versions())
	}
	return kube.Resource{GroupVersionResource: kind.GroupVersion().WithResource(crd.Plural), Kind: kind.Kind, Namespaced: crd.Namespaced}, nil
}

// readable returns the resource at which a step's object can be read today.
func (r *run) readable(s *step) (resource kube.Resource, exists bool) {
	resource, err := r.kinds.Lookup(s.ID.GroupKind().WithVersion(s.Version))
	if err != nil {
		resource, err = r.kinds.Preferred(s.ID.GroupKind())
	}
	return resource, err == nil
}

func (r *run) layRemovals() {
	for _, e := range r.record.Inventory.Entries {
		if r.byID[e.ID] != nil {
			continue
		}
		// The inventory has no versions, so none that was removed can be in the way.
		m := &removal{entry: e, change: Change{ID: ID(e.ID)}}
		if m.resource, m.err = r.kinds.Preferred(e.GroupKind()); errors.Is(m.err, kube.ErrNoSuchKind) {
			m.err = nil
		}
		r.removals = append(r.removals, m)
	}
	slices.SortFunc(r.removals, func(a, b *removal) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), a.entry.Compare(b.entry.ID))
	})
}

// observe fills in the live metadata of all steps and removals.
func (r *run) observe(ctx context.Context) error {
	sought := make(map[kube.Resource][]object.ID)
	recorded := make(map[kube.Resource]bool)
	for _, s := range r.steps {
		if resource, exists := r.readable(s); exists {
			sought[resource] = append(sought[resource], s.ID)
			recorded[resource] = recorded[resource] || s.entry.UID != ""
		}
	}
	for _, m := range r.removals {
		if m.resource.Kind != "" {
			sought[m.resource], recorded[m.resource] = append(sought[m.resource], m.entry.ID), true
		}
	}
	// The CRDs' generations are read first: a change in between then shows next time.
	if err := r.observeCRDs(ctx, slices.Collect(maps.Keys(sought))); err != nil {
		return err
	}
	var mu sync.Mutex
	found, unreadable := make(map[object.ID]*plan.Live), make(map[schema.GroupKind]error)
	err := kube.Each(ctx, slices.Collect(maps.Keys(sought)), func(ctx context.Context, resource kube.Resource) error {
		some, err := r.findLive(ctx, resource, sought[resource], recorded[resource])
		mu.Lock()
		defer mu.Unlock()
		maps.Copy(found, some)
		if kube.SilentConversion(err) { // which this very run may be the cure for
			unreadable[resource.GroupKind()], err = fmt.Errorf("%w; mend that webhook, or the CRD's conversion", err), nil
		}
		return err
	})
	for _, s := range r.steps {
		s.live, s.unread = found[s.ID], unreadable[s.ID.GroupKind()]
		if r.crdOf(s) == nil {
			s.err = cmp.Or(s.err, s.unread)
		}
	}
	for _, m := range r.removals {
		m.live, m.err = found[m.entry.ID], cmp.Or(m.err, unreadable[m.entry.GroupKind()])
	}
	return err
}

// findLive reads the metadata of objects of one resource. labelled says whether
// they are likely to bear the add-on's labels.
func (r *run) findLive(ctx context.Context, resource kube.Resource, ids []object.ID, labelled bool) (map[object.ID]*plan.Live, error) {
	hint := ""
	if labelled {
		hint = r.selector()
	}
	found := make(map[object.ID]*plan.Live)
	err := r.client.ReadMetadata(resource).Find(ctx, ids, hint, func(id object.ID, m *metav1.PartialObjectMetadata) {
		found[id] = plan.Observe(m)
	})
	if err != nil {
		return found, advise(fmt.Errorf("reading %s: %w", resource.GroupResource(), err))
	}
	return found, nil
}

// findOptional reads cluster-scoped objects that a user with narrow rights may
// not see. It returns nil in that case.
func (r *run) findOptional(ctx context.Context, kind schema.GroupKind, names []string) (map[object.ID]*plan.Live, error) {
	resource, err := r.kinds.Preferred(kind)
	if err != nil {
		return nil, fmt.Errorf("looking up %s: %w", kind, err)
	}
	var ids []object.ID
	for _, name := range names {
		ids = append(ids, object.NewID(kind, "", name))
	}
	found, err := r.findLive(ctx, resource, ids, false)
	if apierrors.IsForbidden(err) {
		return nil, nil
	}
	return found, err
}

func (r *run) observeCRDs(ctx context.Context, resources []kube.Resource) error {
	resources = filter(resources, func(resource kube.Resource) bool { return !object.BuiltIn(resource.Group) })
	var names []string
	for _, resource := range resources {
		names = append(names, resource.CRDName())
	}
	found, err := r.findOptional(ctx, object.CRD, names)
	r.generations = make(map[schema.GroupKind]int64)
	for _, resource := range resources {
		if crd := found[object.NewID(object.CRD, "", resource.CRDName())]; crd != nil {
			r.generations[resource.GroupKind()] = crd.Generation
		}
	}
	return err
}

// addNamespaces adds a step for each missing namespace that an object is to be
// created in and that the add-on does not declare.
func (r *run) addNamespaces(ctx context.Context) error {
	var homeless []object.ID
	for _, s := range r.steps {
		if (s.live == nil || s.live.Terminating) && !s.ranOnce() && s.ID.Namespace != "" && r.byID[namespaceOf(s.ID)] == nil {
			homeless = append(homeless, s.ID)
		}
	}
	names := kube.Namespaces(homeless)
	found, err := r.findOptional(ctx, object.Namespace, names)
	if found == nil {
		return err
	}
	var added []*step
	for _, name := range names {
		o := desired.ImpliedNamespace(name, r.owner.Name)
		if live := found[o.ID]; live == nil || live.Terminating {
			s := &step{Object: o, implied: true, live: live, entry: plan.Entry{ID: o.ID}, change: Change{ID: ID(o.ID)}}
			s.resource, s.err = r.kinds.Preferred(object.Namespace)
			added, r.byID[o.ID] = append(added, s), s
		}
	}
	r.steps = append(added, r.steps...)
	return err
}

func namespaceOf(id object.ID) object.ID { return object.NewID(object.Namespace, "", id.Namespace) }
