package addon

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"

	"github.com/fitout-dev/fitout/addon/internal/fields"
	"github.com/fitout-dev/fitout/addon/internal/kube"
	"github.com/fitout-dev/fitout/addon/internal/plan"
	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/object"
)

const (
	firstRetry = 50 * time.Millisecond
	lastRetry  = 2 * time.Second
	// schemaLag is how long the server may go on judging by a CRD's old schema.
	// No condition tells when it has switched.
	schemaLag = 5 * time.Second
)

// writeAll writes the steps, stage by stage. Those that must wait, for a
// webhook to answer or a finalizer to let go, are put off to another pass, so
// they do not stand in the way of the rest, which may be what they wait for.
func (r *run) writeAll(ctx context.Context) error {
	var stopped error
	for pause := firstRetry; stopped == nil; pause = min(2*pause, lastRetry) {
		if stopped = r.pass(ctx); stopped != nil {
			break
		}
		var waiting []ObjectStatus
		for _, s := range r.steps {
			if s.open() && s.waitsFor != nil {
				waiting = append(waiting, ObjectStatus{ID: ID(s.ID), Health: v1alpha1.HealthUpdating, Reason: s.waitsFor.Error()})
			}
		}
		if r.reportWaiting(waiting); len(waiting) == 0 {
			break
		}
		stopped = kube.Pause(ctx, pause)
	}
	for _, s := range filter(r.steps, (*step).open) {
		if s.waitsFor != nil {
			r.fail(s, s.waitsFor)
			continue
		}
		s.change.Action, s.change.Note = Held, "the run ended first"
		if need := r.unmetNeed(s); need != nil {
			s.change.Note = "it needs " + need.ID.String()
		}
		r.reportChange(s.change)
	}
	return errors.Join(stopped, r.stepErrors())
}

// open reports whether the step's write has neither succeeded nor failed.
func (s *step) open() bool { return s.todo && s.err == nil }

// unmetNeed returns a step that s needs and that is not done, or nil.
func (r *run) unmetNeed(s *step) *step {
	for _, id := range s.Needs {
		if need := r.byID[id]; need != nil && (need.todo || need.err != nil) {
			return need
		}
	}
	return nil
}

func (r *run) pass(ctx context.Context) error {
	r.schemas.Forget() // CRDs may have changed since
	for _, stage := range r.stages() {
		due, err := r.passGates(ctx, filter(stage, func(s *step) bool { return s.open() && r.unmetNeed(s) == nil }))
		if err == nil {
			err = kube.Each(ctx, due, r.attempt)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// passGates returns the steps whose CRD is established and whose webhooks run,
// and puts off the others. A webhook that may be skipped would else miss them.
func (r *run) passGates(ctx context.Context, steps []*step) ([]*step, error) {
	gates := make(map[*step]bool)
	for _, s := range steps {
		for _, id := range s.Gates {
			if gate := r.byID[id]; !gate.verdict.Ready() {
				gates[gate] = true
			}
		}
	}
	if err := r.assess(ctx, slices.Collect(maps.Keys(gates))); err != nil {
		return nil, err
	}
	return filter(steps, func(s *step) bool {
		for _, id := range s.Gates {
			switch gate := r.byID[id]; {
			case gate.verdict.Ready():
			case gate.verdict.Failed:
				r.fail(s, fmt.Errorf("it is not applied, as %s", gate.status()))
				return false
			default:
				s.waitsFor = fmt.Errorf("it waits, as %s", gate.status())
				return false
			}
		}
		return true
	}), nil
}

// attempt tries one write. A failure is the step's; only the run's end is returned.
func (r *run) attempt(ctx context.Context, s *step) error {
	if s.firstTried.IsZero() {
		s.firstTried = time.Now()
	}
	err := r.write(r.withWarnings(ctx, s), s)
	switch {
	case err == nil:
		r.reportChange(s.change)
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case r.passing(s, err) || r.schemaLags(s, err) || kube.Outage(err): // a write that landed unanswered can be repeated
		s.waitsFor = s.explain(err)
	default:
		r.fail(s, s.explain(err))
	}
	return nil
}

func (r *run) schemaLags(s *step, err error) bool {
	crd := r.crdOf(s)
	return crd != nil && crd.change.Action != Unchanged && crd.change.Action != Created &&
		!apierrors.IsForbidden(err) && time.Since(s.firstTried) < schemaLag
}

func (r *run) fail(s *step, err error) {
	s.err, s.change.Action, s.change.Note = err, Failed, err.Error()
	r.reportChange(s.change)
}

func (r *run) write(ctx context.Context, s *step) error {
	if s.unread != nil {
		if err := r.reread(ctx, s); err != nil {
			return err
		}
	}
	if s.deferred && s.live != nil && !s.replace {
		if err := r.examine(ctx, s); err != nil {
			return err
		}
	}
	if s.replace {
		if err := r.clear(ctx, s); err != nil {
			return err
		}
	}
	write := r.update
	if s.live == nil {
		write = r.create
	}
	written, err := write(ctx, s)
	if err != nil {
		return err
	}
	if _, untidy := fields.Managers(written.ManagedFields).Tidy(); untidy {
		// Applying to an object without managedFields, or clearing the way, has left
		// a manager that shares our fields. One more careful update removes it.
		s.live, s.needsCare, s.clearWay, s.regain = plan.Observe(written), true, false, nil
		if written, err = r.update(ctx, s); err != nil {
			return err
		}
	}
	if s.ID.GroupKind() == object.Job {
		s.entry.Unfinished, s.jobSeenAt = false, written.ResourceVersion
	}
	r.settle(s, plan.Observe(written))
	return nil
}

func (r *run) create(ctx context.Context, s *step) (*metav1.PartialObjectMetadata, error) {
	created, err := r.client.Create(ctx, s.resource, r.body(s))
	if !apierrors.IsConflict(err) {
		return created, err
	}
	if s.implied { // whoever made it, it is there
		return r.client.Metadata(s.resource, "").Get(ctx, s.ID.Name, metav1.GetOptions{})
	}
	if err := r.reread(ctx, s); err != nil {
		return nil, err
	}
	if s.live == nil {
		return nil, notYet("it keeps being created and deleted")
	}
	return r.update(ctx, s)
}

// reread looks for an object that the plan did not see, which must be ours.
func (r *run) reread(ctx context.Context, s *step) error {
	existing, err := r.client.Metadata(s.resource, s.ID.Namespace).Get(ctx, s.ID.Name, metav1.GetOptions{})
	switch {
	case objectMissing(err):
		s.change.Action, s.change.Note = Created, ""
	case err != nil:
		return err
	case r.owner.Claim(s.ID, &s.entry, plan.Observe(existing)) != plan.Ours:
		return refusal("someone else created it meanwhile; run the command again to see whose it is")
	default:
		s.live = plan.Observe(existing)
	}
	s.unread = nil
	return nil
}

func (r *run) update(ctx context.Context, s *step) (*metav1.PartialObjectMetadata, error) {
	var written *metav1.PartialObjectMetadata
	apply := func() (err error) {
		body := r.body(s)
		body.SetUID(s.live.UID) // a precondition: not to an object that took its place
		if s.needsCare {
			if err := r.makeWay(ctx, s, body); err != nil {
				return err
			}
		}
		written, err = r.client.Apply(ctx, s.resource, body)
		return err
	}
	var err error
	if s.needsCare {
		err = retry.RetryOnConflict(conflictBackoff, apply)
	} else {
		err = apply()
	}
	if apierrors.IsConflict(err) {
		return nil, fmt.Errorf("it changed meanwhile (%w); run the command again", err)
	}
	return written, err
}

// makeWay brings the live object into its prepared form, hands over the fields
// that we yield, and fits body to the outcome.
func (r *run) makeWay(ctx context.Context, s *step, body *unstructured.Unstructured) error {
	live, err := r.client.Get(ctx, s.resource, s.ID)
	if err != nil {
		return err
	}
	if live.GetUID() != s.live.UID {
		return errReplaced
	}
	prepared := r.prepare(s, live)
	yielded := s.yielded(prepared)
	fields.HandOver(prepared, yielded)
	if !reflect.DeepEqual(prepared, live) {
		if live, err = r.client.Edit(ctx, s.resource, live, prepared); err != nil {
			return err
		}
	}
	if fields.Yield(body, live, yielded) {
		body.SetResourceVersion(live.GetResourceVersion()) // the copied values must still be current
	}
	return nil
}
