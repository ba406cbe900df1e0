package addon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/addon/internal/kube"
	"github.com/fitout-dev/fitout/addon/internal/plan"
)

// plan works out all that a run will do, and checks as much of it as can be
// checked without a write.
func (e *Engine) plan(ctx context.Context, name string, opts Options, targetOf targeter) (*run, error) {
	r, err := e.begin(ctx, name, opts)
	if err != nil {
		return nil, err
	}
	if r.target, err = targetOf(ctx, r.record); err != nil {
		return nil, err
	}
	if len(r.target.objects) == 0 && !r.target.deleting && !opts.AllowPruneAll {
		return nil, fmt.Errorf("%s has no objects; if that is meant, pass --allow-prune-all, or use fitout delete", name)
	}
	if owner := r.record.Spec.Owner; r.record.Spec.Revision > 0 && owner != r.target.owner && !opts.Adopt {
		return nil, fmt.Errorf("%s belongs to %s, not to %s; choose another name, or pass --adopt to take it over",
			name, ownerName(owner), ownerName(r.target.owner))
	}
	for _, phase := range []func(context.Context) error{r.survey, r.checkPruning, r.examineAll, r.planRemovals, r.checkRights} {
		if err := phase(ctx); err != nil {
			return nil, err
		}
	}
	if before := r.record.Spec.Source; before != "" && before != r.target.source && r.writes() {
		r.notice("%s was last applied from %s", name, before)
	}
	return r, r.stepErrors()
}

func ownerName(owner string) string {
	if owner == "" {
		return "a single source"
	}
	return fmt.Sprintf("%q", owner)
}

// checkPruning refuses the prunes that look like accidents. It judges the
// render against the inventory alone, so no stray object can get it past.
func (r *run) checkPruning(context.Context) error {
	name := r.owner.Name
	dropped := filter(r.removals, func(m *removal) bool { return m.entry.Declared() && !m.forget })
	stays := slices.ContainsFunc(r.record.Inventory.Entries, func(e plan.Entry) bool {
		return e.Declared() && r.byID[e.ID] != nil && !r.byID[e.ID].implied
	})
	before, now := r.record.Spec.Source, r.target.source
	moved := before != now && before != ""
	switch {
	case r.target.deleting:
	case moved && len(dropped) > 0 && r.opts.RequireSameSource && !r.opts.Adopt:
		return fmt.Errorf("%s was applied from %s, and applying %s under that name would prune %s; if they are one add-on, pass --name %s, and if not, another name",
			name, before, now, someOf(dropped), name)
	case len(dropped) > 0 && !stays && !r.opts.AllowPruneAll:
		return fmt.Errorf("this keeps none of the objects of %s, and would prune %s; check the source, name and namespace, or pass --allow-prune-all",
			name, someOf(dropped))
	}
	return nil
}

func someOf(removals []*removal) string {
	if len(removals) == 1 {
		return removals[0].entry.String()
	}
	return fmt.Sprintf("%s and %d more", removals[0].entry.ID, len(removals)-1)
}

// checkRights asks for the rights that no dry run has proved.
func (r *run) checkRights(ctx context.Context) error {
	var rights []kube.Right
	need := func(resource kube.Resource, e plan.Entry, verb string) {
		rights = append(rights, kube.Right{Verb: verb, Resource: resource.GroupResource(), Namespace: e.Namespace, Name: e.Name})
	}
	for _, s := range r.steps {
		if s.deferred {
			need(s.resource, s.entry, "patch")
		}
		if s.deferred && s.change.Action == Created {
			need(s.resource, s.entry, "create")
		}
		if s.change.Action == Recreated {
			need(s.resource, s.entry, "delete")
		}
	}
	for _, m := range r.removals {
		if m.change.Action == Deleted {
			need(m.resource, m.entry, "delete")
		}
	}
	if !r.opts.DryRun && r.writes() {
		rights = append(rights, r.store.Rights(r.owner.Name, r.kinds, r.target.deleting)...)
	}
	if len(rights) == 0 {
		return nil
	}
	if admin, err := r.admin(ctx); admin || err != nil {
		return err
	}
	lacking, err := r.client.Lacking(ctx, rights)
	if err != nil || len(lacking) == 0 {
		return err
	}
	if more := len(lacking) - maxErrors; more > 1 {
		lacking = append(lacking[:maxErrors], fmt.Sprintf("and %d more", more))
	}
	return errors.New("you lack the right to " + strings.Join(lacking, ", ") + "; " + askForRights)
}

func (r *run) admin(ctx context.Context) (bool, error) {
	return r.isAdmin.Get(struct{}{}, func() (bool, error) { return r.client.Allowed(ctx, kube.Everything) })
}
