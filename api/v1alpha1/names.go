package v1alpha1

// DefaultStateNamespace holds the records unless another namespace is chosen.
const DefaultStateNamespace = "fitout-system"

// FieldManager is the name under which the engine writes.
const FieldManager = "fitout"

// Labels that the engine puts on every object of an add-on. Controllers copy
// labels to their children, so these alone never make an object fitout's.
const (
	// LabelAddon is the name of the add-on.
	LabelAddon = "fitout.dev/addon"
	// LabelStateNamespace is the namespace of the add-on's record.
	LabelStateNamespace = "fitout.dev/state-namespace"
)

// Annotations that users set, to "true".
const (
	// AnnotationRecreate lets the engine delete and recreate an object when a
	// field that cannot be updated changes.
	AnnotationRecreate = "fitout.dev/recreate"
	// AnnotationHoldsData gives any object the protection of a volume claim: it
	// is deleted only when the loss of data is allowed.
	AnnotationHoldsData = "fitout.dev/holds-data"
)

// Annotations that the engine sets.
const (
	// AnnotationConfigHash, on a pod template, changes with the content of the
	// add-on's ConfigMaps, Secrets and ServiceAccount that the pod uses.
	AnnotationConfigHash = "fitout.dev/config-hash"
	// AnnotationCreatedFor names the add-on that needed a namespace which it
	// did not declare. The add-on does not own the namespace.
	AnnotationCreatedFor = "fitout.dev/created-for"
)

// The condition types of an [InstalledAddon].
const (
	// ConditionApplied is true when the target revision is written in full and
	// nothing is left to prune.
	ConditionApplied = "Applied"
	// ConditionReady is true when, besides, every object is healthy.
	ConditionReady = "Ready"
)

// The reasons of an [InstalledAddon]'s conditions.
const (
	ReasonSucceeded    = "Succeeded"
	ReasonFailed       = "Failed"
	ReasonPrunePending = "PrunePending"
	ReasonUnhealthy    = "Unhealthy"
	ReasonNotAwaited   = "NotAwaited"
)
