package addon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fitout-dev/fitout/addon/internal/plan"
	"github.com/fitout-dev/fitout/addon/internal/record"
	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/object"
)

// graceToRecord is how long a run that was cancelled or timed out may take to
// record how far it came.
const graceToRecord = 20 * time.Second

// converge is the one path by which the engine changes a cluster.
func (e *Engine) converge(ctx context.Context, name string, opts Options, targetOf targeter) (*Result, error) {
	timeout := cmp.Or(opts.Timeout, DefaultTimeout)
	ctx, stop := context.WithTimeoutCause(ctx, timeout, timeoutError(timeout))
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	r, err := e.plan(ctx, name, opts, targetOf)
	switch {
	case err != nil:
		return nil, causeOr(ctx, err)
	case opts.DryRun:
		return r.result(), r.removalErrors()
	case !r.writes():
		return r.confirm(ctx)
	}

	if err := e.store.Install(ctx, name, r.kinds); err != nil {
		return nil, causeOr(ctx, err)
	}
	waited := false
	lock, err := e.store.Lock(ctx, name, func(holder string) {
		waited = true
		if opts.Progress.Noticed != nil {
			opts.Progress.Noticed(fmt.Sprintf("waiting for %s, which holds the Lease of %s", holder, name))
		}
	}, cancel)
	if err != nil {
		return nil, err
	}
	defer lock.Unlock(ctx)

	current, err := e.store.Current(ctx, r.record)
	if err == nil && (waited || !current) {
		r, err = e.plan(ctx, name, opts, targetOf)
	}
	if err != nil {
		return nil, causeOr(ctx, err)
	}
	if !r.writes() {
		return r.confirm(ctx)
	}
	if err := r.recordIntent(ctx); err != nil {
		return nil, causeOr(ctx, err)
	}
	failure := r.carryOut(ctx)
	if !errors.Is(context.Cause(ctx), record.ErrLeaseLost) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), graceToRecord)
		defer cancel()
		if r.target.deleting && failure == nil && !r.prunePending() {
			failure = r.eraseRecord(ctx, lock)
		} else {
			failure = errors.Join(failure, r.recordOutcome(ctx, failure))
		}
	}
	return r.outcome(), failure
}

// timeoutError is [context.DeadlineExceeded] in better words.
type timeoutError time.Duration

func (t timeoutError) Error() string { return "timed out after " + time.Duration(t).String() }
func (timeoutError) Unwrap() error   { return context.DeadlineExceeded }

// causeOr returns why ctx ended in place of the error that this caused.
func causeOr(ctx context.Context, err error) error {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return cmp.Or(context.Cause(ctx), err)
	}
	return err
}

// writes reports whether the run has anything to do, in the cluster or the record.
func (r *run) writes() bool {
	if r.target.deleting || !r.applied() || r.set.Digest != r.record.Inventory.Digest || r.target.owner != r.record.Spec.Owner ||
		slices.ContainsFunc(r.steps, func(s *step) bool { return s.todo || s.entry.Unfinished && !r.opts.NoWait }) ||
		slices.ContainsFunc(r.removals, func(m *removal) bool { return m.open() || m.err != nil }) {
		return true
	}
	// A fingerprint that is merely out of date costs a dry run, and is not worth a write.
	return !slices.EqualFunc(r.entries(), r.record.Inventory.Entries, func(a, b plan.Entry) bool {
		return a.ID == b.ID && a.State == b.State && a.UID == b.UID && a.Hash == b.Hash
	})
}

// entries returns the inventory as it stands.
func (r *run) entries() []plan.Entry {
	var entries []plan.Entry
	for _, s := range r.steps {
		if !s.implied {
			entries = append(entries, s.entry)
		}
	}
	for _, m := range r.removals {
		if !m.forget {
			entries = append(entries, m.entry)
		}
	}
	slices.SortFunc(entries, func(a, b plan.Entry) int { return a.Compare(b.ID) })
	return entries
}

// confirm ends a run that has no object to write. It takes no Lease, and touches
// the record only if the wait has shown something new.
func (r *run) confirm(ctx context.Context) (*Result, error) {
	failure := r.carryOut(ctx)
	if r.opts.NoWait || r.health() == "" {
		return r.outcome(), failure
	}
	before := r.record.Status.DeepCopy()
	r.setStatus(failure)
	jobFailed := slices.ContainsFunc(r.steps, func(s *step) bool { return s.entry.Unfinished })
	if jobFailed || before.Health != r.record.Status.Health || ready(*before) != ready(r.record.Status) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), graceToRecord)
		defer cancel()
		var err error
		if jobFailed {
			err = r.recordOutcome(ctx, failure)
		} else {
			err = r.store.SaveStatus(ctx, r.record)
		}
		if !errors.Is(err, record.ErrOvertaken) {
			failure = errors.Join(failure, err)
		}
	}
	return r.outcome(), failure
}

// carryOut writes, waits and prunes. Nothing is pruned until all else is well.
func (r *run) carryOut(ctx context.Context) error {
	defer r.closeRemovals()
	for _, s := range r.steps {
		if !s.todo {
			r.reportChange(s.change)
		}
	}
	if err := r.writeAll(ctx); err != nil {
		return err
	}
	if !r.opts.NoWait {
		err := r.await(ctx, r.steps)
		for _, s := range r.steps {
			if s.ID.GroupKind() == object.Job && s.verdict.Health != "" {
				// A Job that deletes itself must not run twice just because nobody saw it end.
				expires := object.Map(s.Decode().Object, "spec")["ttlSecondsAfterFinished"] != nil
				s.entry.Unfinished = s.verdict.Health == v1alpha1.HealthUnavailable || !s.verdict.Ready() && !expires
			}
			if s.verdict.Ready() && s.verdict.Reason != "" {
				r.notice("%s: %s", s.ID, s.verdict.Reason)
			}
		}
		if err := errors.Join(err, unhealthy(r.steps)); err != nil {
			return err
		}
	}
	return r.prune(ctx)
}

func (r *run) outcome() *Result {
	result := r.result()
	if !r.opts.NoWait && !r.target.deleting {
		result.Health = r.health()
	}
	if result.Health == v1alpha1.HealthReady && r.prunePending() {
		result.Health = v1alpha1.HealthUpdating // as Status has it
	}
	return result
}
