package addon

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/addon/internal/guard"
	"github.com/fitout-dev/fitout/addon/internal/kube"
	"github.com/fitout-dev/fitout/addon/internal/mask"
	"github.com/fitout-dev/fitout/addon/internal/plan"
	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/object"
)

func (m *removal) rank() int { return plan.PruneRank(m.entry.GroupKind()) }

// open reports whether the object is still to be deleted.
func (m *removal) open() bool { return m.change.Action == Deleted && !m.forget }

// planRemovals decides the fate of each object that is no longer declared.
func (r *run) planRemovals(ctx context.Context) error {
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
			if user := r.stillUsedBy(m.entry.ID); user != nil {
				m.keep("the add-on still has "+user.ID.String(), "")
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
		mask.Pair(m.change.Before, nil)
		return kube.IgnoreNotFound(err)
	})
}

// stillUsedBy returns a declared object that would go with a namespace or a CRD, or nil.
func (r *run) stillUsedBy(id object.ID) *step {
	if kind := id.GroupKind(); kind != object.Namespace && kind != object.CRD {
		return nil
	}
	for _, s := range r.steps {
		if namespaceOf(s.ID) == id || object.NewID(object.CRD, "", s.resource.CRDName()) == id {
			return s
		}
	}
	return nil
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
	return kube.Each(ctx, removals, func(ctx context.Context, m *removal) error {
		if loss := lossOf(ctx, g, m.entry.ID, m.live); loss != "" && !m.live.Terminating && ctx.Err() == nil {
			m.keep(loss, "; --delete-data deletes it")
		}
		return nil
	})
}

// lossOf counts not knowing as a loss.
func lossOf(ctx context.Context, g *guard.Guard, id object.ID, live *plan.Live) string {
	loss, err := g.Loss(ctx, id, live)
	if err != nil {
		return fmt.Sprintf("what it holds cannot be checked (%v)", err)
	}
	return loss
}

// prune deletes rank by rank, and sees each rank gone before it starts on the
// next: what goes later may be needed to finalize what goes first.
func (r *run) prune(ctx context.Context) error {
	if err := r.holdConfigInUse(ctx); err != nil {
		return err
	}
	ranks := groupRuns(filter(r.removals, (*removal).open), (*removal).rank)
	for i, rank := range ranks {
		err := r.recheck(ctx, rank)
		if err == nil {
			err = kube.Each(ctx, filter(rank, (*removal).open), r.delete)
		}
		if err == nil {
			err = r.awaitDeletion(ctx, filter(rank, (*removal).open), r.opts.NoWait && i == len(ranks)-1)
		}
		if err != nil || slices.ContainsFunc(rank, func(m *removal) bool { return m.err != nil }) {
			return errors.Join(err, r.removalErrors())
		}
	}
	return r.removalErrors()
}

// recheck asks the guard again. The plan may be minutes old by now.
func (r *run) recheck(ctx context.Context, removals []*removal) error {
	found, err := r.findLive(ctx, byResource(removals), func(kube.Resource) bool { return true })
	if err != nil {
		return err
	}
	for _, m := range removals {
		switch live := found[m.entry.ID]; {
		case live == nil:
			m.forget = true
		case !r.owner.MayDelete(m.entry, live):
			m.forget, m.change.Action, m.change.Note = true, Released, "someone took it over meanwhile"
		default:
			m.live = live
		}
	}
	return r.spareData(ctx, filter(removals, (*removal).open))
}

func (r *run) delete(ctx context.Context, m *removal) error {
	err := r.client.Delete(ctx, m.resource, m.entry.ID, m.entry.UID, metav1.DeletePropagationBackground)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case kube.IgnoreNotFound(err) == nil || apierrors.IsConflict(err): // a conflict is another UID: ours is gone
		m.requested = true
	case m.entry.GroupKind() == object.Secret:
		// Admission sees the whole Secret, and may quote it.
		live, _ := r.client.Get(ctx, m.resource, m.entry.ID)
		m.fail(errors.New("it could not be deleted: " + mask.For(live)(err.Error())))
	default:
		m.fail(fmt.Errorf("it could not be deleted: %w", err))
	}
	return nil
}

func (m *removal) fail(err error) { m.err, m.change.Action, m.change.Note = err, Failed, err.Error() }

// awaitDeletion forgets each object once it is seen to be gone.
func (r *run) awaitDeletion(ctx context.Context, removals []*removal, lookOnce bool) error {
	err := r.client.Await(ctx, r.selector(), func() map[kube.Resource][]object.ID { return byResource(removals) }, func(ctx context.Context) (bool, error) {
		found, err := r.findLive(ctx, byResource(removals), func(kube.Resource) bool { return false })
		if err != nil {
			return false, err
		}
		var waiting []ObjectStatus
		for _, m := range removals {
			if live := found[m.entry.ID]; live != nil && live.UID == m.entry.UID {
				m.change.Note = beingDeleted(live.Finalizers)
				waiting = append(waiting, ObjectStatus{ID: m.change.ID, Health: v1alpha1.HealthUpdating, Reason: m.change.Note})
			} else {
				m.forget, m.change.Note = true, ""
				r.reportRemoval(m)
			}
		}
		removals = filter(removals, (*removal).open)
		r.reportWaiting(waiting)
		return len(removals) == 0 || lookOnce, nil
	})
	for _, m := range removals {
		if err != nil && m.change.Note != "" {
			m.fail(errors.New(m.change.Note))
		}
	}
	return err
}

// holdConfigInUse leaves config alone that pods of the add-on still use. After
// a wait for health there is none, so it matters only without one.
func (r *run) holdConfigInUse(ctx context.Context) error {
	config := filter(r.removals, func(m *removal) bool { return m.open() && object.IsConfig(m.entry.GroupKind()) })
	if !r.opts.NoWait || len(config) == 0 {
		return nil
	}
	namespaces := make(map[string]bool)
	for _, m := range config {
		namespaces[m.entry.Namespace] = true
	}
	users := make(map[object.ID]string)
	for _, s := range r.steps {
		if s.Stage != plan.Workloads || !namespaces[s.ID.Namespace] {
			continue
		}
		pods, err := r.podsOf(ctx, s.Decode())
		if err != nil {
			return fmt.Errorf("finding out whether pods still use what is to be pruned: %w", err)
		}
		for _, pod := range pods {
			if pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
				continue
			}
			template, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&pod)
			if err != nil {
				return err
			}
			for _, id := range object.Uses(template, pod.Namespace) {
				users[id] = pod.Name
			}
		}
	}
	for _, m := range config {
		if pod := users[m.entry.ID]; pod != "" {
			m.change.Action, m.change.Note = Held, "the pod "+pod+" still uses it; a later apply prunes it"
		}
	}
	return nil
}

// closeRemovals reports the removals that have not been yet.
func (r *run) closeRemovals() {
	for _, m := range r.removals {
		if m.open() && !m.requested {
			m.change.Action, m.change.Note = Held, "it is pruned once the rest has succeeded"
		}
		r.reportRemoval(m)
	}
}

func (r *run) reportRemoval(m *removal) {
	if !m.reported && m.change.Action != "" {
		m.reported = true
		r.reportChange(m.change)
	}
}

func (r *run) removalErrors() error {
	var errs []error
	for _, m := range r.removals {
		if m.err != nil {
			errs = append(errs, m.entry.Errorf("", "%w", m.err))
		}
	}
	return join(errs)
}

func byResource(removals []*removal) map[kube.Resource][]object.ID {
	ids := make(map[kube.Resource][]object.ID)
	for _, m := range removals {
		ids[m.resource] = append(ids[m.resource], m.entry.ID)
	}
	return ids
}
