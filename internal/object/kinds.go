package object

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	admissionGroup = "admissionregistration.k8s.io"
	rbacGroup      = "rbac.authorization.k8s.io"
)

// The kinds that fitout treats specially.
var (
	AdmissionPolicy       = schema.GroupKind{Group: admissionGroup, Kind: "ValidatingAdmissionPolicy"}
	APIService            = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
	Autoscaler            = schema.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}
	Claim                 = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	ClusterRole           = schema.GroupKind{Group: rbacGroup, Kind: "ClusterRole"}
	ClusterRoleBinding    = schema.GroupKind{Group: rbacGroup, Kind: "ClusterRoleBinding"}
	ConfigMap             = schema.GroupKind{Kind: "ConfigMap"}
	CRD                   = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	CronJob               = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	DaemonSet             = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	Deployment            = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	Endpoints             = schema.GroupKind{Kind: "Endpoints"}
	Job                   = schema.GroupKind{Group: "batch", Kind: "Job"}
	MutatingWebhooks      = schema.GroupKind{Group: admissionGroup, Kind: "MutatingWebhookConfiguration"}
	Namespace             = schema.GroupKind{Kind: "Namespace"}
	Node                  = schema.GroupKind{Kind: "Node"}
	Pod                   = schema.GroupKind{Kind: "Pod"}
	ReplicaSet            = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	ReplicationController = schema.GroupKind{Kind: "ReplicationController"}
	Role                  = schema.GroupKind{Group: rbacGroup, Kind: "Role"}
	RoleBinding           = schema.GroupKind{Group: rbacGroup, Kind: "RoleBinding"}
	Secret                = schema.GroupKind{Kind: "Secret"}
	Service               = schema.GroupKind{Kind: "Service"}
	ServiceAccount        = schema.GroupKind{Kind: "ServiceAccount"}
	StatefulSet           = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	ValidatingWebhooks    = schema.GroupKind{Group: admissionGroup, Kind: "ValidatingWebhookConfiguration"}
	Volume                = schema.GroupKind{Kind: "PersistentVolume"}
)

// BuiltIn reports whether an API group is one that Kubernetes itself serves.
// The suffix ".k8s.io" does not tell: Gateway API and volume snapshots are CRDs.
func BuiltIn(group string) bool {
	switch strings.TrimSuffix(group, ".k8s.io") {
	case group: // a CRD's group must have a dot
		return !strings.Contains(group, ".")
	case "admissionregistration", "apiextensions", "apiregistration", "authentication", "authorization",
		"certificates", "coordination", "discovery", "events", "flowcontrol.apiserver", "internal.apiserver",
		"lifecycle", "networking", "node", "rbac.authorization", "resource", "scheduling", "storage", "storagemigration":
		return true
	}
	return false
}
