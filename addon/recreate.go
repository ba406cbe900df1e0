package addon

import (
	"context"
	"fmt"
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
	if !r.opts.DeleteData {
		if loss := lossOf(ctx, &guard.Guard{Client: r.client, Kinds: r.kinds}, s.ID, s.live); loss != "" {
			return refusal(fmt.Sprintf("%s, and %s; undo the change, or pass --delete-data to lose that", cause, loss))
		}
	}
	s.todo, s.replace, s.contentMoves = true, true, true
	s.change.Action, s.change.Note, s.entry.DeleteData = Recreated, cause, r.opts.DeleteData
	return nil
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
	_, err := r.client.Objects(s.resource, s.ID.Namespace).Create(ctx, r.body(s), metav1.CreateOptions{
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
