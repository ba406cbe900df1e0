// Package health judges whether objects are at work, and says why not. It is pure.
package health

import (
	"cmp"
	"slices"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/object"
)

// A Verdict is the health of one object.
type Verdict struct {
	Health v1alpha1.Health
	// Reason says why the object is not ready, or what is amiss although it is.
	Reason string
	// Failed means that waiting will not help.
	Failed bool
}

// NotObserved is the verdict on an object whose status is about an older spec.
// So is all that its pods and events could add.
var NotObserved = Verdict{Health: v1alpha1.HealthUpdating, Reason: "its controller has not seen the change yet"}

// Ready reports whether there is nothing to wait for.
func (v Verdict) Ready() bool { return v.Health == v1alpha1.HealthReady }

// Worst returns the worse of two states.
func Worst(a, b v1alpha1.Health) v1alpha1.Health {
	order := []v1alpha1.Health{
		v1alpha1.HealthReady, v1alpha1.HealthUpdating, v1alpha1.HealthDegraded, v1alpha1.HealthUnavailable, v1alpha1.HealthMissing,
	}
	if slices.Index(order, b) > slices.Index(order, a) {
		return b
	}
	return a
}

// Judged reports whether an object of a kind can exist without being ready.
func Judged(kind schema.GroupKind) bool {
	switch kind {
	case object.Deployment, object.DaemonSet, object.StatefulSet, object.ReplicaSet, object.Job, object.Pod,
		object.Claim, object.CRD, object.APIService:
		return true
	}
	return !object.BuiltIn(kind.Group)
}

// Of judges an object by its own status. It follows kstatus, except that a Job
// must finish, a Pod must not have failed, an APIService must answer, a Ready
// condition must be of the current generation, and pods must be ready even if
// they are replaced only by hand.
func Of(u *unstructured.Unstructured) Verdict {
	result, err := status.Compute(u)
	if err != nil {
		return Verdict{Health: v1alpha1.HealthUnavailable, Reason: "its status cannot be read: " + err.Error()}
	}
	kind := u.GroupVersionKind().GroupKind()
	switch {
	case kind == object.Job:
		return ofJob(u)
	case result.Status == status.TerminatingStatus:
		return Verdict{Health: v1alpha1.HealthMissing, Reason: "it is being deleted", Failed: true}
	case replacedOnDelete(u):
		return ofOnDelete(u, result)
	case !object.BuiltIn(kind.Group) && !observed(u):
		return NotObserved
	case kind == object.Pod && object.String(u.Object, "status", "phase") == "Failed":
		return Verdict{Health: v1alpha1.HealthUnavailable, Reason: "it failed", Failed: true}
	case kind == object.APIService && condition(u, "Available")["status"] != "True":
		return Verdict{Health: v1alpha1.HealthUnavailable, Reason: cmp.Or(object.String(condition(u, "Available"), "message"), "it is not available yet")}
	case result.Status == status.CurrentStatus:
		return Verdict{Health: v1alpha1.HealthReady}
	case kind == object.Pod: // kstatus gives up on a crash or a full cluster, but both pass
		return Verdict{Health: v1alpha1.HealthUnavailable, Reason: result.Message}
	case kind.Group == object.Deployment.Group:
		return ofWorkload(u, result)
	case result.Status == status.FailedStatus:
		return Verdict{Health: v1alpha1.HealthUnavailable, Reason: result.Message, Failed: true}
	case kind == object.Claim || condition(u, "Ready")["status"] == "False":
		return Verdict{Health: v1alpha1.HealthUnavailable, Reason: cmp.Or(result.Message, "it is not ready")}
	}
	return Verdict{Health: v1alpha1.HealthUpdating, Reason: cmp.Or(result.Message, "it is not ready yet")}
}

func ofJob(u *unstructured.Unstructured) Verdict {
	switch failed := condition(u, "Failed"); {
	case failed["status"] == "True":
		return Verdict{Health: v1alpha1.HealthUnavailable, Reason: "it failed: " + object.String(failed, "message"), Failed: true}
	case condition(u, "Complete")["status"] == "True":
		return Verdict{Health: v1alpha1.HealthReady}
	case u.GetDeletionTimestamp() != nil:
		return Verdict{Health: v1alpha1.HealthUnavailable, Reason: "it was deleted before it finished", Failed: true}
	case object.Bool(u.Object, "spec", "suspend"):
		return Verdict{Health: v1alpha1.HealthReady, Reason: "it is suspended"}
	}
	return Verdict{Health: v1alpha1.HealthUpdating, Reason: "it has not finished"}
}

// condition returns u's status condition of a type, or nil.
func condition(u *unstructured.Unstructured, conditionType string) map[string]any {
	for _, c := range object.Maps(u.Object, "status", "conditions") {
		if c["type"] == conditionType {
			return c
		}
	}
	return nil
}

// observed reports whether u's status is about its current spec, as far as it says.
func observed(u *unstructured.Unstructured) bool {
	seen := cmp.Or(object.Int(u.Object, "status", "observedGeneration"), object.Int(condition(u, "Ready"), "observedGeneration"))
	return seen == 0 || seen == u.GetGeneration()
}
