package addon

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/fitout-dev/fitout/addon/internal/health"
	"github.com/fitout-dev/fitout/addon/internal/kube"
	"github.com/fitout-dev/fitout/addon/internal/plan"
	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// A Status is the present state of an add-on.
type Status struct {
	Name     string `json:"name"`
	Revision int64  `json:"revision"`
	Source   string `json:"source,omitempty"`
	// Health is the worst among the objects, and no better than updating while
	// the last apply is unfinished. Drift alone does not lower it.
	Health v1alpha1.Health `json:"health"`
	// Reason says why the last apply or delete is unfinished, if it is.
	Reason string `json:"reason,omitempty"`
	// Objects has the objects of the target revision, in the order of applying.
	Objects []ObjectStatus `json:"objects"`
	// Kept has the objects that are not declared any more, and why each stays.
	Kept []ObjectStatus `json:"kept,omitempty"`
}

// An ObjectStatus is the present state of one object.
type ObjectStatus struct {
	ID     `json:",inline"`
	Health v1alpha1.Health `json:"health,omitempty"`
	// Reason says why the object is not ready, or what is amiss although it is.
	Reason string `json:"reason,omitempty"`
	// Drift says how the object differs from the revision, and who changed it.
	Drift string `json:"drift,omitempty"`
}

// String returns a sentence such as "Job shop/migrate is updating: it has not finished".
func (o ObjectStatus) String() string {
	return strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", o.ID, cmp.Or(string(o.Health), "kept"), o.Reason), ": ")
}

// Status returns the add-on's health, and how it differs from its recorded
// revision. It writes nothing and needs no source.
func (e *Engine) Status(ctx context.Context, name string) (*Status, error) {
	r, err := e.begin(ctx, name, Options{})
	if err != nil {
		return nil, err
	}
	if !r.record.Exists() {
		return nil, e.notInstalled(name)
	}
	status := &Status{Name: name, Revision: r.record.Spec.Revision, Source: r.record.Spec.Source, Reason: r.unfinished(), Objects: []ObjectStatus{}}
	if status.Revision == 0 {
		status.Health = v1alpha1.HealthMissing
		return status, nil
	}
	if r.target, err = e.stored(ctx, r.record, status.Revision); err != nil {
		return nil, err
	}
	if err := r.survey(ctx); err != nil {
		return nil, err
	}
	r.steps = filter(r.steps, func(s *step) bool { return !s.implied })
	for _, stage := range r.stages() {
		doubtful := filter(stage, func(s *step) bool { return s.err == nil && r.triage(s) && s.change.Action != Created })
		if err := kube.Each(ctx, doubtful, r.check); err != nil {
			return nil, err
		}
	}
	if err := r.assess(ctx, r.steps); err != nil {
		return nil, err
	}

	status.Health = r.health()
	if status.Reason != "" {
		status.Health = health.Worst(status.Health, v1alpha1.HealthUpdating)
	}
	for _, s := range r.steps {
		o := s.status()
		o.Drift = s.drift()
		status.Objects = append(status.Objects, o)
	}
	for _, m := range r.removals {
		if m.entry.State == plan.Kept && !m.forget {
			status.Kept = append(status.Kept, ObjectStatus{ID: m.change.ID, Reason: m.entry.Reason})
		}
	}
	return status, nil
}

func (s *step) status() ObjectStatus {
	return ObjectStatus{ID: ID(s.ID), Health: s.verdict.Health, Reason: s.verdict.Reason}
}

// drift words a step's plan as the way in which its object differs.
func (s *step) drift() string {
	switch {
	case s.err != nil:
		return s.err.Error()
	case s.change.Action == Unchanged:
		return ""
	case s.entry.State != plan.Settled:
		return "it is not applied yet"
	case s.change.Action == Created:
		return "deleted"
	case s.deferred:
		return "it may have changed; that could not be checked"
	}
	return cmp.Or(s.change.Note, "changed")
}

// unfinished says why the record's last run is not through, or "".
func (r *run) unfinished() string {
	applied := meta.FindStatusCondition(r.record.Status.Conditions, v1alpha1.ConditionApplied)
	switch {
	case r.record.Spec.Deleting:
		return "it is being deleted; if that was interrupted, delete it again"
	case r.applied():
		return ""
	case applied == nil || applied.ObservedGeneration != r.record.Generation:
		return "an apply is under way; if it was interrupted, apply again"
	}
	return applied.Message
}
