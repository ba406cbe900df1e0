package addon

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"

	"github.com/fitout-dev/fitout/addon/internal/fields"
	"github.com/fitout-dev/fitout/addon/internal/kube"
	"github.com/fitout-dev/fitout/addon/internal/mask"
	"github.com/fitout-dev/fitout/addon/internal/plan"
	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/object"
)

// checkAllUpTo is the size up to which a first install, too, dry-runs every
// object. Above it one object of each shape is tried, which finds unknown
// fields and wrong types at a fraction of the cost. Nothing runs yet that a
// half-done install could break.
const checkAllUpTo = 250

// examineAll finds out what each declared object needs. Those that the
// inventory vouches for cost nothing; the others are tried on the server.
func (r *run) examineAll(ctx context.Context) error {
	if err := r.unknownKinds(); err != nil {
		return err
	}
	var tried map[string]bool // shapes; nil if every object is tried
	if r.record.Spec.Revision == 0 && len(r.steps) > checkAllUpTo {
		if admin, err := r.admin(ctx); err != nil {
			return err
		} else if admin { // else the dry runs also prove the rights
			tried = make(map[string]bool)
		}
	}
	for _, stage := range r.stages() {
		doubtful := filter(stage, func(s *step) bool {
			if s.err != nil || !r.triage(s) {
				return false
			}
			if tried == nil || s.change.Action != Created || s.replace {
				return true
			}
			shape := s.Shape()
			first := !tried[shape]
			tried[shape] = true
			return first
		})
		if err := kube.Each(ctx, doubtful, r.check); err != nil {
			return err
		}
	}
	return kube.Each(ctx, filter(r.steps, func(s *step) bool { return s.open() && len(s.Owners) > 0 }), r.checkOwners)
}

// unknownKinds returns one error for each kind that cannot be written.
func (r *run) unknownKinds() error {
	var errs []error
	seen := make(map[string]bool)
	for _, s := range r.steps {
		if s.resource.Kind == "" && !seen[s.err.Error()] {
			seen[s.err.Error()] = true
			errs = append(errs, s.Errorf("%w", s.err))
		}
	}
	return join(errs)
}

// triage settles what the metadata can, and reports whether the server must be asked.
func (r *run) triage(s *step) (doubtful bool) {
	if s.entry.Pin.Config != s.Config {
		s.entry.Pin = plan.Pin{}
	}
	namespace := r.byID[namespaceOf(s.ID)]
	doomed := s.live != nil && (s.live.Terminating || namespace != nil && namespace.replace)
	switch {
	case s.unread != nil:
		s.putOff()
		return false
	case (s.live == nil || doomed) && s.ranOnce():
		s.change.Note = "it ran, and is gone"
		return false
	case s.live == nil || doomed:
		s.replace = doomed
		r.planCreation(s)
		return true
	}
	return s.adopt || s.entry.Hash != s.Hash || s.entry.Schema != r.generations[s.ID.GroupKind()] ||
		r.crdChanges(s) || !s.entry.Vouches(s.live)
}

// ranOnce reports whether the object is a Job that has had its run.
func (s *step) ranOnce() bool {
	return s.ID.GroupKind() == object.Job && s.entry.State == plan.Settled && s.entry.Hash == s.Hash && !s.entry.Unfinished
}

func (r *run) planCreation(s *step) {
	s.todo, s.contentMoves, s.change.Action = true, true, Created
	switch {
	case s.implied:
		s.change.Note = "not declared, so it will never be pruned"
	case s.entry.State == plan.Settled && s.entry.UID != "":
		s.change.Note = "it had been deleted"
	}
	r.show(s, nil, func() *unstructured.Unstructured { return r.body(s) })
}

// crdOf returns the step of the CRD that defines a step's kind, or nil.
func (r *run) crdOf(s *step) *step {
	if crd := r.set.CRDs[s.ID.GroupKind()]; crd != nil {
		return r.byID[crd.ID]
	}
	return nil
}

// crdChanges reports whether the run is yet to write the CRD of the step's kind.
func (r *run) crdChanges(s *step) bool { return r.crdOf(s) != nil && r.crdOf(s).todo }

// check tries one step on the server. A rejection is the step's; only a failure
// to ask is returned.
func (r *run) check(ctx context.Context, s *step) error {
	ctx = r.withWarnings(ctx, s)
	if r.crdChanges(s) {
		s.err = r.set.CRDs[s.ID.GroupKind()].Check(s.Object)
	}
	var err error
	switch {
	case s.err != nil:
	case s.replace:
		err = r.tryAsNew(ctx, s)
	case s.live == nil:
		_, err = r.client.DryApply(ctx, s.resource, r.body(s))
	default:
		err = r.examine(ctx, s)
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil && r.mustWait(s, err):
		s.putOff()
	case err != nil && kube.SilentWebhook(err) != "":
		s.err = fmt.Errorf("%w; mend that webhook, or if this add-on drops it, do so in an apply of its own first", s.explain(err))
	case err != nil:
		s.err = s.explain(err)
	case r.crdChanges(s):
		// The new schema may prune a field or merge a list differently.
		s.todo, s.deferred = true, true
	}
	return nil
}

// putOff leaves the step to be examined when its turn to be written comes.
func (s *step) putOff() {
	s.todo, s.deferred = true, true
	if s.change.Action == Unchanged {
		s.change.Action, s.change.Note = s.action(), "it could not be checked beforehand"
	}
}

// mustWait reports whether a dry run failed only for want of something that
// the run itself brings. Missing rights count too: checkRights lists them all
// in one message.
func (r *run) mustWait(s *step, err error) bool {
	unmet := slices.ContainsFunc(s.Needs, func(id object.ID) bool { return r.byID[id] != nil && r.byID[id].todo })
	_, served := r.kinds.Namespaced(s.ID.GroupKind())
	return kube.LacksRights(err) || r.crdChanges(s) || r.passing(s, err) || !served ||
		unmet && (apierrors.IsNotFound(err) || apierrors.IsForbidden(err) && s.ID.GroupKind() == object.Pod)
}

// examine compares a live object with what applying would make of it. Desired
// and live fields are never compared directly: the server drops empty values
// and fills in defaults.
func (r *run) examine(ctx context.Context, s *step) error {
	var live, after *unstructured.Unstructured
	err := retry.RetryOnConflict(conflictBackoff, func() (err error) {
		if live, err = r.client.Get(ctx, s.resource, s.ID); err != nil {
			return err
		}
		if live.GetUID() != s.live.UID {
			return errReplaced
		}
		if err := r.study(ctx, s, live); err != nil {
			return err
		}
		s.clearWay = false
		if after, err = r.preview(ctx, s, live); apierrors.IsInvalid(err) {
			s.clearWay = true
			after, err = r.preview(ctx, s, live)
		}
		if err == nil && after.GetResourceVersion() != live.GetResourceVersion() {
			return apierrors.NewConflict(s.resource.GroupResource(), s.ID.Name, errors.New("it keeps changing"))
		}
		return err
	})
	if err == nil && !r.opts.DeleteData {
		err = lossByScaling(live, after)
	}
	switch {
	case err == nil:
		r.conclude(s, live, after)
		return nil
	case live == nil && objectMissing(err):
		s.live = nil
		r.triage(s)
		return nil
	case live != nil:
		r.show(s, live, func() *unstructured.Unstructured { return r.body(s) })
	}
	if immutable := kube.ImmutableFields(err); len(immutable) > 0 {
		return r.planRecreation(ctx, s, live, immutable)
	}
	return err
}

var errReplaced = errors.New("someone replaced it meanwhile; run the command again")

// study learns from the live object what applying to it has to allow for.
func (r *run) study(ctx context.Context, s *step, live *unstructured.Unstructured) error {
	s.live = plan.Observe(live)
	if s.ID.GroupKind() == object.Secret {
		s.liveSecret = live
	}
	configMoves := slices.ContainsFunc(s.Needs, func(id object.ID) bool {
		return object.IsConfig(id.GroupKind()) && r.byID[id] != nil && r.byID[id].contentMoves
	})
	if s.takenOver && s.Config != "" && !configMoves {
		stamp := object.String(object.PodTemplate(live), "metadata", "annotations", v1alpha1.AnnotationConfigHash)
		s.entry.Pin = plan.Pin{Config: s.Config, Stamp: stamp}
	}
	var err error
	if s.entry.Autoscaled, err = r.isAutoscaled(ctx, s, live); err != nil {
		return err
	}
	if !s.live.Applied() && s.entry.UID == s.live.UID && s.entry.Hash != "" && s.entry.Hash != s.Hash && s.regain == nil {
		s.regain, err = r.formerFields(ctx, s)
	}
	return err
}

// conclude turns an object before and after a dry run into the step's outcome.
func (r *run) conclude(s *step, live, after *unstructured.Unstructured) {
	owners, newOwners := fields.Managers(live.GetManagedFields()), fields.Managers(after.GetManagedFields())
	prepared := r.prepare(s, live)
	yielded := s.yielded(prepared)
	edits := !reflect.DeepEqual(prepared, live)
	handsOver := s.entry.Hash != s.Hash && fields.HandOver(prepared, yielded)
	s.needsCare = edits || len(yielded) > 0
	s.contentMoves = !reflect.DeepEqual(object.ConfigContent(live), object.ConfigContent(after))

	changed := fields.Changed(content(live), content(after))
	// With the same content but other owners, the next edit would go unseen.
	if len(changed) == 0 && !edits && !handsOver && owners.Ours().Equals(newOwners.Ours()) {
		s.change.Action, s.change.Note = Unchanged, ""
		if !s.todo {
			r.settle(s, s.live)
		}
		return
	}
	s.todo, s.change.Action, s.change.Note = true, s.action(), ""
	switch {
	case len(changed) == 0:
		s.change.Note = "only the ownership of its fields"
	case s.change.Action == Repaired:
		s.change.Note = drift(changed, owners.Overruled(newOwners))
	}
	r.show(s, live, func() *unstructured.Unstructured { return after })
}

// action names a write to an object that exists.
func (s *step) action() Action {
	switch {
	case s.adopt:
		return Adopted
	case s.entry.Hash != s.Hash:
		return Updated
	}
	return Repaired
}

func drift(changed, by []string) string {
	const most = 3
	text := strings.Join(changed[:min(len(changed), most)], ", ")
	if len(changed) > most {
		text += fmt.Sprintf(" and %d more", len(changed)-most)
	}
	if len(by) > 0 {
		return text + " changed by " + strings.Join(by, ", ")
	}
	return text + " changed"
}

// settle notes in the step's entry that live is as it should be.
func (r *run) settle(s *step, live *plan.Live) {
	s.live, s.todo = live, false
	s.entry.State, s.entry.UID, s.entry.Hash, s.entry.Seen = plan.Settled, live.UID, s.Hash, live.Fingerprint()
	s.entry.Schema, s.entry.DeleteData, s.entry.Reason = r.generations[s.ID.GroupKind()], false, ""
	// After an update of the CRD its old generation stays on record, so that the
	// next run looks at instances that the old schema may still have judged.
	if crd := r.crdOf(s); crd != nil && crd.change.Action == Created && crd.live != nil {
		s.entry.Schema = crd.live.Generation
	}
}

// show puts the object before and after into the change, if someone will look.
func (r *run) show(s *step, before *unstructured.Unstructured, after func() *unstructured.Unstructured) {
	if r.opts.DryRun {
		s.change.Before, s.change.After = content(before), content(after())
		mask.Pair(s.change.Before, s.change.After, s.Decode().GetAnnotations())
	}
}

// content returns a copy of u without what is not content. It accepts nil.
func content(u *unstructured.Unstructured) *unstructured.Unstructured {
	if u = u.DeepCopy(); u != nil {
		object.DropServerFields(u)
		object.DropCopies(u)
	}
	return u
}
