package addon

import (
	"context"
	"errors"
	"fmt"
	"reflect"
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
		if stage[0].Stage == plan.Instances {
			if err := r.awaitExtensions(ctx, filter(stage, (*step).open)); err != nil {
				return err
			}
		}
		due := filter(stage, func(s *step) bool { return s.open() && r.unmetNeed(s) == nil })
		if err := kube.Each(ctx, due, r.attempt); err != nil {
			return err
		}
	}
	return nil
}

// awaitExtensions waits until the CRDs of the instances are established and the
// add-on's webhooks run. A webhook that may be skipped would else miss them.
func (r *run) awaitExtensions(ctx context.Context, instances []*step) error {
	awaited := make(map[object.ID]bool)
	for _, s := range instances {
		awaited[r.set.CRDs[s.ID.GroupKind()].ID] = true
		for _, id := range r.set.Backends {
			awaited[id] = true
		}
	}
	steps := filter(r.steps, func(s *step) bool { return awaited[s.ID] && !s.todo && s.err == nil })
	if err := r.await(ctx, steps); err != nil {
		return errors.Join(err, unhealthy(steps))
	}
	for kind, crd := range r.set.CRDs {
		switch s := r.byID[crd.ID]; {
		case s.verdict.Failed && s.err == nil:
			r.fail(s, errors.New(s.verdict.Reason))
		case s.change.Action == Created && !s.todo:
			// After an update the old generation stays on record, so that the next
			// run looks at instances that the old schema may still have judged.
			r.generations[kind] = s.live.Generation
		}
	}
	return nil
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
	case r.passing(s, err) || r.schemaLags(s, err):
		s.waitsFor = s.explain(err)
	default:
		r.fail(s, s.explain(err))
	}
	return nil
}

func (r *run) schemaLags(s *step, err error) bool {
	crd := r.set.CRDs[s.ID.GroupKind()]
	return crd != nil && r.byID[crd.ID].change.Action != Unchanged && r.byID[crd.ID].change.Action != Created &&
		!apierrors.IsForbidden(err) && time.Since(s.firstTried) < schemaLag
}

func (r *run) fail(s *step, err error) {
	s.err, s.change.Action, s.change.Note = err, Failed, err.Error()
	r.reportChange(s.change)
}

func (r *run) write(ctx context.Context, s *step) error {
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
	s.entry.Unfinished = false
	r.settle(s, plan.Observe(written))
	return nil
}

func (r *run) create(ctx context.Context, s *step) (*metav1.PartialObjectMetadata, error) {
	created, err := r.client.Create(ctx, s.resource, r.body(s))
	if !apierrors.IsConflict(err) {
		return created, err
	}
	existing, err := r.client.Metadata(s.resource, s.ID.Namespace).Get(ctx, s.ID.Name, metav1.GetOptions{})
	if err != nil || s.implied {
		return existing, err
	}
	if s.live = plan.Observe(existing); r.owner.Claim(s.ID, &s.entry, s.live) != plan.Ours {
		return nil, refusal("someone else created it meanwhile; run the command again to see whose it is")
	}
	return r.update(ctx, s)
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
