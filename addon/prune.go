package addon

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fitout-dev/fitout/addon/internal/kube"
	"github.com/fitout-dev/fitout/addon/internal/mask"
	"github.com/fitout-dev/fitout/addon/internal/plan"
	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/object"
)

// prune deletes rank by rank, and sees each rank gone before it starts on the
// next: what goes later may be needed to finalize what goes first.
func (r *run) prune(ctx context.Context) error {
	if err := r.holdConfigInUse(ctx); err != nil {
		return err
	}
	ranks := groupRuns(filter(r.removals, func(m *removal) bool { return m.open() || m.err != nil }), (*removal).rank)
	for i, rank := range ranks {
		err := r.recheck(ctx, filter(rank, (*removal).open))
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
	found, err := r.findRemovals(ctx, removals, true)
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
		found, err := r.findRemovals(ctx, removals, false)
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

// holdConfigInUse leaves config alone that pods of the add-on still use: when
// health was not awaited, or the pods are replaced only when someone deletes them.
func (r *run) holdConfigInUse(ctx context.Context) error {
	config := filter(r.removals, func(m *removal) bool { return m.open() && object.IsConfig(m.entry.GroupKind()) })
	if len(config) == 0 {
		return nil
	}
	namespaces := make(map[string]bool)
	for _, m := range config {
		namespaces[m.entry.Namespace] = true
	}
	var mu sync.Mutex
	users := make(map[object.ID]string)
	workloads := filter(r.steps, func(s *step) bool { return s.Stage == plan.Workloads && namespaces[s.ID.Namespace] && s.live != nil })
	err := kube.Each(ctx, workloads, func(ctx context.Context, s *step) error {
		pods, err := r.podsOf(ctx, s.Decode())
		mu.Lock()
		defer mu.Unlock()
		for i := range pods {
			pod := &pods[i]
			if pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
				continue
			}
			template, err := runtime.DefaultUnstructuredConverter.ToUnstructured(pod)
			if err != nil {
				return err
			}
			for _, id := range object.Uses(template, pod.Namespace) {
				users[id] = pod.Name
			}
		}
		return err
	})
	if err != nil && (r.opts.NoWait || !apierrors.IsForbidden(err)) { // else the wait has to be enough
		return fmt.Errorf("finding out whether pods still use what is to be pruned: %w", err)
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

// findRemovals is findLive for removals of any kinds. A rank has few kinds, so
// they are read in turn.
func (r *run) findRemovals(ctx context.Context, removals []*removal, labelled bool) (map[object.ID]*plan.Live, error) {
	found := make(map[object.ID]*plan.Live)
	for resource, ids := range byResource(removals) {
		some, err := r.findLive(ctx, resource, ids, labelled)
		if err != nil {
			return nil, err
		}
		maps.Copy(found, some)
	}
	return found, nil
}

func byResource(removals []*removal) map[kube.Resource][]object.ID {
	ids := make(map[kube.Resource][]object.ID)
	for _, m := range removals {
		ids[m.resource] = append(ids[m.resource], m.entry.ID)
	}
	return ids
}
