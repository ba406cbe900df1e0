package addon

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/addon/internal/fields"
	"github.com/fitout-dev/fitout/addon/internal/guard"
	"github.com/fitout-dev/fitout/addon/internal/kube"
	"github.com/fitout-dev/fitout/addon/internal/plan"
	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/object"
)

// planRecreation decides what a change to immutable fields leads to.
func (r *run) planRecreation(ctx context.Context, s *step, live *unstructured.Unstructured, immutable []string) error {
	// First, so that a mere mistake in the manifest is reported as that.
	if err := r.tryAsNew(ctx, s); err != nil {
		return err
	}
	cause := strings.Join(immutable, ", ") + " cannot be changed"
	body := s.Decode()
	switch {
	case r.owner.Vital(s.ID):
		return refusal(cause + ", and the cluster cannot do without it; undo the change")
	case !disposable(body, live) && body.GetAnnotations()[v1alpha1.AnnotationRecreate] != "true":
		return refusal(fmt.Sprintf(`%s; undo the change, or annotate the object with %s: "true" to have it deleted and created again`, cause, v1alpha1.AnnotationRecreate))
	}
	if loss, err := r.lossByRecreation(ctx, s); err != nil {
		return err
	} else if loss != "" {
		return refusal(fmt.Sprintf("%s, and %s; undo the change, or pass --delete-data to lose that", cause, loss))
	}
	s.todo, s.replace, s.contentMoves = true, true, true
	s.change.Action, s.change.Note, s.entry.DeleteData = Recreated, cause, r.opts.DeleteData
	return nil
}

// lossByRecreation returns what recreating the object would lose without leave, or "".
func (r *run) lossByRecreation(ctx context.Context, s *step) (string, error) {
	if r.opts.DeleteData {
		return "", nil
	}
	if object.IsConfig(s.ID.GroupKind()) && len(s.Ignore) > 0 {
		live, err := r.client.Get(ctx, s.resource, s.ID)
		if err != nil {
			return "", kube.IgnoreNotFound(err)
		}
		if i := slices.IndexFunc(s.Ignore, func(p fields.Path) bool { return p.Differs(live, s.Decode()) }); i >= 0 {
			return "the ignored " + s.Ignore[i].String() + " has a value of its own", nil
		}
	}
	g := &guard.Guard{Client: r.client, Kinds: r.kinds}
	return g.Loss(ctx, s.ID, s.live)
}

// lossByScaling returns a refusal if the change would have a StatefulSet's
// controller delete claims.
func lossByScaling(live, after *unstructured.Unstructured) error {
	if live.GroupVersionKind().GroupKind() != object.StatefulSet || len(object.Maps(after.Object, "spec", "volumeClaimTemplates")) == 0 ||
		object.String(after.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled") != "Delete" {
		return nil
	}
	ordinals := func(u *unstructured.Unstructured) (first, end int64) {
		first = object.Int(u.Object, "spec", "ordinals", "start")
		return first, first + object.Int(u.Object, "spec", "replicas")
	}
	first, end := ordinals(live)
	if newFirst, newEnd := ordinals(after); first == end || newFirst <= first && end <= newEnd {
		return nil
	}
	return refusal(fmt.Sprintf("it would drop some of the pods %d to %d, and by its retention policy their claims; keep them, or pass --delete-data to lose those", first, end-1))
}

// disposable reports whether replacing is the normal way to change an object.
// Config that someone else made immutable is not: they meant to protect it.
func disposable(body, live *unstructured.Unstructured) bool {
	switch body.GroupVersionKind().GroupKind() {
	case object.Job, object.RoleBinding, object.ClusterRoleBinding:
		return true
	case object.ConfigMap, object.Secret:
		return object.Bool(live.Object, "immutable") && (object.Bool(body.Object, "immutable") || fields.Owns(live, fields.Immutable))
	}
	return false
}

// tryAsNew checks that the step's object could be created if the live one were
// gone. The server admits and validates before it finds the name taken.
func (r *run) tryAsNew(ctx context.Context, s *step) error {
	body := r.body(s)
	if s.ID.GroupKind() == object.Service {
		live, err := r.client.Get(ctx, s.resource, s.ID)
		if err == nil {
			fields.DropHeldPorts(body, live)
		} else if !apierrors.IsNotFound(err) {
			return err
		}
	}
	_, err := r.client.Objects(s.resource, s.ID.Namespace).Create(ctx, body, metav1.CreateOptions{
		DryRun: []string{metav1.DryRunAll}, FieldManager: v1alpha1.FieldManager, FieldValidation: metav1.FieldValidationStrict,
	})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// clear sees the step's live object off, or says that it is still there.
func (r *run) clear(ctx context.Context, s *step) error {
	if s.change.Action == Recreated && !s.live.Terminating {
		if loss, err := r.lossByRecreation(ctx, s); err != nil {
			return err
		} else if loss != "" { // it came since the plan was made
			return refusal("it was not recreated, as " + loss)
		}
		policy := metav1.DeletePropagationBackground
		if s.Stage == plan.Workloads {
			policy = metav1.DeletePropagationForeground // old and new pods must not overlap
		}
		if err := r.client.Delete(ctx, s.resource, s.ID, s.live.UID, policy); kube.IgnoreNotFound(err) != nil {
			return err
		}
		s.live.Terminating = true
	}
	old, err := r.client.Metadata(s.resource, s.ID.Namespace).Get(ctx, s.ID.Name, metav1.GetOptions{})
	if err == nil && old.UID == s.live.UID {
		return notYet(beingDeleted(old.Finalizers))
	}
	if kube.IgnoreNotFound(err) == nil {
		s.live, s.replace = nil, false
	}
	return kube.IgnoreNotFound(err)
}

func beingDeleted(finalizers []string) string {
	if len(finalizers) == 0 {
		return "it is still being deleted"
	}
	return "its deletion waits for the finalizer " + strings.Join(finalizers, ", ")
}
