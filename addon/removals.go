package addon

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/addon/internal/guard"
	"github.com/fitout-dev/fitout/addon/internal/kube"
	"github.com/fitout-dev/fitout/addon/internal/mask"
	"github.com/fitout-dev/fitout/addon/internal/plan"
	"github.com/fitout-dev/fitout/internal/object"
)

func (m *removal) rank() int { return plan.PruneRank(m.entry.GroupKind()) }

// open reports whether the object is still to be deleted.
func (m *removal) open() bool { return m.change.Action == Deleted && !m.forget }

// planRemovals decides the fate of each object that is no longer declared.
func (r *run) planRemovals(ctx context.Context) error {
	if len(r.removals) == 0 {
		return nil
	}
	dependents := r.dependents()
	for _, m := range r.removals {
		switch {
		case m.err != nil:
			m.change.Action, m.change.Note = Failed, m.err.Error()
		case m.live == nil:
		case m.forget:
			m.change.Action, m.change.Note = Released, "it is not the object that this add-on applied"
			if other := m.live.Label; other != r.owner && other.Name != "" {
				m.change.Note = "it belongs to " + r.nameOf(other)
			}
		case r.owner.Vital(m.entry.ID):
			m.forget, m.change.Action, m.change.Note = true, Kept, "the cluster needs it, so it is never deleted"
		default:
			m.change.Action = Deleted
			m.entry.State, m.entry.UID, m.entry.DeleteData, m.entry.Reason = plan.Leaving, m.live.UID, r.opts.DeleteData, ""
			if dependent, needed := dependents[m.entry.ID]; needed {
				m.keep("the add-on still has "+dependent.String(), "")
			}
		}
	}
	for _, rank := range groupRuns(r.removals, (*removal).rank) {
		if err := r.spareData(ctx, filter(rank, (*removal).open)); err != nil {
			return err
		}
	}
	if !r.opts.DryRun {
		return nil
	}
	return kube.Each(ctx, filter(r.removals, (*removal).open), func(ctx context.Context, m *removal) error {
		live, err := r.client.Get(ctx, m.resource, m.entry.ID)
		m.change.Before = content(live)
		mask.Pair(m.change.Before, nil, nil)
		return kube.IgnoreNotFound(err)
	})
}

// dependents maps each namespace, CRD and owner to one declared object that
// would be deleted with it.
func (r *run) dependents() map[object.ID]object.ID {
	found := make(map[object.ID]object.ID)
	for _, s := range slices.Backward(r.steps) { // so that the first is the one named
		found[namespaceOf(s.ID)] = s.ID
		found[object.NewID(object.CRD, "", s.resource.CRDName())] = s.ID
		for _, owner := range s.Owners { // in the same namespace, or in none
			found[object.NewID(kube.OwnerKind(owner), s.ID.Namespace, owner.Name)] = s.ID
			found[object.NewID(kube.OwnerKind(owner), "", owner.Name)] = s.ID
		}
	}
	return found
}

func (m *removal) keep(reason, remedy string) {
	m.entry.State, m.entry.Reason, m.entry.DeleteData = plan.Kept, reason, false
	m.change.Action, m.change.Note = Kept, reason+remedy
}

// spareData keeps those of the objects whose deletion would lose data.
func (r *run) spareData(ctx context.Context, removals []*removal) error {
	if r.opts.DeleteData || len(removals) == 0 {
		return nil
	}
	g := &guard.Guard{Client: r.client, Kinds: r.kinds, Going: make(map[object.ID]types.UID)}
	for _, m := range r.removals {
		if m.change.Action == Deleted {
			g.Going[m.entry.ID] = m.entry.UID
		}
	}
	remedy := "; --delete-data deletes it"
	if r.target.deleting && !r.opts.DryRun {
		remedy = "" // there will be no add-on to pass it for
	}
	err := kube.Each(ctx, filter(removals, func(m *removal) bool { return !m.live.Terminating }), func(ctx context.Context, m *removal) error {
		loss, err := g.Loss(ctx, m.entry.ID, m.live)
		if loss != "" {
			m.keep(loss, remedy)
		}
		return err
	})
	if err != nil {
		return err
	}
	// A database that stays needs its password.
	for _, kept := range filter(removals, func(m *removal) bool { return m.change.Action == Kept && m.isWorkload() }) {
		live, err := r.client.Get(ctx, kept.resource, kept.entry.ID)
		if err != nil {
			return fmt.Errorf("checking what %s uses: %w", kept.entry.ID, err)
		}
		used := object.Uses(object.PodTemplate(live), kept.entry.Namespace)
		for _, m := range filter(r.removals, func(m *removal) bool { return m.open() && slices.Contains(used, m.entry.ID) }) {
			m.keep(kept.entry.String()+" is kept, and uses it", remedy)
		}
	}
	return nil
}

func (m *removal) isWorkload() bool {
	return plan.ApplyStage(m.entry.GroupKind(), false) == plan.Workloads
}
