package addon

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fitout-dev/fitout/addon/internal/plan"
	"github.com/fitout-dev/fitout/addon/internal/record"
	"github.com/fitout-dev/fitout/internal/object"
)

// claimAll decides, for each declared object that exists, whether the add-on
// may write to it.
func (r *run) claimAll(ctx context.Context, entries map[object.ID]plan.Entry) error {
	left := 0
	for _, s := range r.steps {
		if s.live == nil || s.live.Terminating || s.err != nil {
			continue
		}
		var entry *plan.Entry
		if e, known := entries[s.ID]; known {
			entry = &e
		}
		claim := r.owner.Claim(s.ID, entry, s.live)
		if claim == plan.Contested {
			held, err := r.heldByOther(ctx, s.ID, s.live.Label)
			if err != nil {
				return s.Errorf("it is labelled as part of %s, and %w", r.nameOf(s.live.Label), err)
			}
			if held {
				s.err = fmt.Errorf("it belongs to %s; remove it from one of the two", r.nameOf(s.live.Label))
				continue
			}
			unlabelled := *s.live
			unlabelled.Label = plan.Owner{}
			claim = r.owner.Claim(s.ID, entry, &unlabelled)
		}
		switch {
		case claim == plan.Ours:
		case claim == plan.Allowed:
			s.adopt = true
		case claim == plan.Left:
			s.takenOver = true
			left++
		case r.opts.Adopt:
			s.adopt, s.takenOver = true, true
		default:
			s.err = errors.New("it exists and is not part of this add-on; see what taking it over would change with diff --adopt, then pass --adopt")
		}
	}
	if left > 0 {
		r.notice("%d of the objects were left by an earlier %s whose record is gone, and are taken back; any others that it left stay as they are", left, r.owner.Name)
	}
	return nil
}

// heldByOther reports whether another add-on declares the object or is about to
// delete it. One that it merely keeps is free for adoption.
func (r *run) heldByOther(ctx context.Context, id object.ID, other plan.Owner) (bool, error) {
	if !isName(other.Name) || !isName(other.StateNamespace) {
		return false, nil // someone edited the labels; no add-on has this name
	}
	entries, err := r.inventories.Get(other, func() (map[object.ID]plan.Entry, error) {
		theirs, err := record.Store{Client: r.client, Namespace: other.StateNamespace}.Load(ctx, other.Name)
		if err != nil {
			return nil, err
		}
		return byID(theirs.Inventory.Entries), nil
	})
	entry, listed := entries[id]
	return listed && entry.State != plan.Kept, err
}

// checkOwners refuses an object none of whose owners exists, as one dumped from
// another cluster may be. The garbage collector would delete it at once.
func (r *run) checkOwners(ctx context.Context, s *step) error {
	for _, ref := range s.Owners {
		owner, err := r.client.Owner(ctx, r.kinds, ref, s.ID.Namespace)
		if owner != nil || apierrors.IsForbidden(err) {
			return nil
		} else if err != nil {
			return s.Errorf("looking for its owner: %w", err)
		}
	}
	s.err = fmt.Errorf("its owner %s %s does not exist with that UID, so Kubernetes would delete it; remove metadata.ownerReferences", s.Owners[0].Kind, s.Owners[0].Name)
	return nil
}

func (r *run) nameOf(other plan.Owner) string {
	if other.StateNamespace == r.owner.StateNamespace || other.StateNamespace == "" {
		return "the add-on " + other.Name
	}
	return fmt.Sprintf("the add-on %s in %s", other.Name, other.StateNamespace)
}
