package addon

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/addon/internal/plan"
	"github.com/fitout-dev/fitout/addon/internal/record"
	"github.com/fitout-dev/fitout/api/v1alpha1"
)

const (
	// maxMessage bounds a condition's message.
	maxMessage   = 2000
	stillToPrune = "objects that are not declared any more are still to be deleted"
)

// recordIntent saves the target revision, and names every object that the run
// may create, adopt or delete, before it touches any.
func (r *run) recordIntent(ctx context.Context) error {
	rec := r.record
	if !rec.Exists() {
		if err := r.store.Create(ctx, rec); err != nil {
			return err
		}
	}
	if !r.target.deleting && (r.set.Digest != rec.Inventory.Digest || rec.Spec.Deleting) {
		content := record.Content{Ignore: r.target.ignore}
		for _, o := range r.set.Objects {
			content.Objects = append(content.Objects, o.JSON)
		}
		source := r.target.source
		if r.target.rollbackTo != 0 {
			source = ""
		}
		if err := r.store.AddRevision(ctx, rec, content, source, r.target.rollbackTo); err != nil {
			return err
		}
		rec.Inventory.Digest = r.set.Digest
	}
	for _, s := range filter(r.steps, (*step).open) {
		s.entry.State = plan.Pending
		if s.live != nil && !s.live.Terminating {
			s.entry.UID = s.live.UID
		} else if s.unread == nil {
			s.entry.UID = ""
		}
		if s.adopt {
			s.entry.State = plan.Adopting
		}
	}
	rec.Spec.Owner, rec.Spec.Source, rec.Spec.Deleting = r.target.owner, r.target.source, r.target.deleting
	rec.Inventory.Entries = r.entries()
	return r.store.Save(ctx, rec)
}

// recordOutcome saves how far the run came. The status goes last: while it is
// out of date, the next run knows that there is something to finish.
func (r *run) recordOutcome(ctx context.Context, failure error) error {
	rec := r.record
	if entries := r.entries(); !slices.Equal(entries, rec.Inventory.Entries) {
		rec.Inventory.Entries = entries
		if err := r.store.Save(ctx, rec); err != nil {
			return err
		}
	}
	if err := r.store.Sweep(ctx, rec); err != nil {
		return err
	}
	r.setStatus(failure)
	return r.store.SaveStatus(ctx, rec)
}

// eraseRecord ends a deletion. The record goes last, since without it no later
// run would clean up what is left.
func (r *run) eraseRecord(ctx context.Context, lock *record.Lock) error {
	if err := r.store.Empty(ctx, r.record); err != nil {
		return err
	}
	lock.Unlock(ctx)
	return r.store.Delete(ctx, r.record)
}

func (r *run) prunePending() bool {
	return slices.ContainsFunc(r.removals, func(m *removal) bool { return !m.forget && m.entry.State != plan.Kept })
}

// applied reports whether the record says that its last run got through.
func (r *run) applied() bool {
	status := r.record.Status
	return status.ObservedGeneration == r.record.Generation && meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionApplied)
}

// setStatus words the run's outcome as the record's status.
func (r *run) setStatus(failure error) {
	message := ""
	if failure != nil {
		message = strings.ReplaceAll(failure.Error(), "\n", "; ")
		message = strings.ToValidUTF8(message[:min(len(message), maxMessage)], "")
	}
	status := &r.record.Status
	set := func(conditionType string, state metav1.ConditionStatus, reason, message string) {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: conditionType, Status: state, Reason: reason, Message: message, ObservedGeneration: r.record.Generation,
		})
	}
	status.ObservedGeneration, status.Health = r.record.Generation, r.outcome().Health

	broke := r.removalErrors() != nil || slices.ContainsFunc(r.steps, func(s *step) bool { return s.todo || s.err != nil })
	switch {
	case broke:
		set(v1alpha1.ConditionApplied, metav1.ConditionFalse, v1alpha1.ReasonFailed, message)
	case r.prunePending():
		set(v1alpha1.ConditionApplied, metav1.ConditionFalse, v1alpha1.ReasonPrunePending, stillToPrune)
	default:
		set(v1alpha1.ConditionApplied, metav1.ConditionTrue, v1alpha1.ReasonSucceeded, "")
	}
	switch {
	case broke:
		set(v1alpha1.ConditionReady, metav1.ConditionFalse, v1alpha1.ReasonFailed, message)
	case failure != nil:
		set(v1alpha1.ConditionReady, metav1.ConditionFalse, v1alpha1.ReasonUnhealthy, message)
	case r.opts.NoWait:
		set(v1alpha1.ConditionReady, metav1.ConditionUnknown, v1alpha1.ReasonNotAwaited, "")
	case r.prunePending():
		set(v1alpha1.ConditionReady, metav1.ConditionFalse, v1alpha1.ReasonPrunePending, stillToPrune)
	default:
		set(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReasonSucceeded, "")
	}
}

func ready(status v1alpha1.InstalledAddonStatus) metav1.ConditionStatus {
	if c := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); c != nil {
		return c.Status
	}
	return metav1.ConditionUnknown
}
