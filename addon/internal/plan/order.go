package plan

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fitout-dev/fitout/internal/object"
)

// A Stage is a set of kinds that are written together, after those of the
// stages before it.
type Stage int

// The stages of an apply.
const (
	Foundations Stage = iota // namespaces and CRDs
	Config                   // everything not named below
	Bindings                 // their roles must exist, unless the user may escalate
	Workloads
	Extensions // webhooks and aggregated APIs, which need their workloads
	Instances  // of the add-on's own CRDs, which its webhooks should see
)

// ApplyStage returns when a kind is applied. ownCRD says that the add-on
// defines the kind itself.
func ApplyStage(kind schema.GroupKind, ownCRD bool) Stage {
	switch kind {
	case object.Namespace, object.CRD:
		return Foundations
	case object.RoleBinding, object.ClusterRoleBinding:
		return Bindings
	case object.Deployment, object.DaemonSet, object.StatefulSet, object.ReplicaSet,
		object.ReplicationController, object.Job, object.CronJob, object.Pod:
		return Workloads
	case object.MutatingWebhooks, object.ValidatingWebhooks, object.APIService, object.AdmissionPolicy:
		return Extensions
	}
	if ownCRD {
		return Instances
	}
	return Config
}

// PruneRank orders deletions, lowest first. It reverses the order of an apply,
// except that CRDs go right after custom resources: deleting a CRD deletes its
// instances, whose finalizers need their controller.
func PruneRank(kind schema.GroupKind) int {
	if kind == object.CRD {
		return 1
	}
	return 2 * int(Instances-ApplyStage(kind, !object.BuiltIn(kind.Group)))
}
