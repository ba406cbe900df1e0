package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// InstalledAddon is fitout's record of one add-on. Deleting it deletes none of
// the add-on's objects.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Revision,type=integer,JSONPath=`.spec.revision`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Health,type=string,JSONPath=`.status.health`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type InstalledAddon struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   InstalledAddonSpec   `json:"spec,omitempty"`
	Status InstalledAddonStatus `json:"status,omitempty"`
}

// InstalledAddonSpec is what the add-on is meant to be. Only fitout writes it.
type InstalledAddonSpec struct {
	// Format is the version of this record's layout. A fitout that does not know
	// it leaves the add-on alone.
	Format int32 `json:"format,omitempty"`
	// Owner is the stack or program that the add-on belongs to. It is empty for
	// a single source.
	Owner string `json:"owner,omitempty"`
	// Source is where the add-on was last rendered from.
	Source string `json:"source,omitempty"`
	// Revision is the number of the target revision, or 0 before the first.
	Revision int64 `json:"revision,omitempty"`
	// History lists the revisions that are still stored, oldest first.
	// +listType=atomic
	History []Revision `json:"history,omitempty"`
	// Inventory names every object that the add-on may have in the cluster, with
	// the adoptions and deletions that the user allowed.
	Inventory *Blob `json:"inventory,omitempty"`
	// Deleting is set while the add-on is being removed.
	Deleting bool `json:"deleting,omitempty"`
}

// Revision is one rendered state of an add-on.
type Revision struct {
	// Number counts from 1.
	Number int64 `json:"number"`
	// Time is when the revision was recorded.
	Time metav1.Time `json:"time"`
	// Source is where it was rendered from. A rollback has none.
	Source string `json:"source,omitempty"`
	// Objects is how many objects it has.
	Objects int `json:"objects"`
	// RollbackTo is the revision that this one restores, if any.
	RollbackTo int64 `json:"rollbackTo,omitempty"`
	// Content holds the objects.
	Content Blob `json:"content"`
}

// Blob points to compressed data in immutable Secrets beside the record.
type Blob struct {
	// Name is the Secrets' common prefix. They are NAME.0, NAME.1 and so on.
	Name string `json:"name"`
	// Chunks is the number of Secrets.
	// +kubebuilder:validation:Minimum=1
	Chunks int `json:"chunks"`
	// SHA256 is the digest of the joined chunks.
	SHA256 string `json:"sha256"`
}

// InstalledAddonStatus is how the add-on was last seen.
type InstalledAddonStatus struct {
	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Health is the worst health among the objects. It is empty if they were not
	// looked at.
	Health Health `json:"health,omitempty"`
	// Conditions are Applied and Ready.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Health is the state of an object, or the worst state among an add-on's.
type Health string

// The states of health, from best to worst.
const (
	// HealthReady is fully at work, at its current generation.
	HealthReady Health = "ready"
	// HealthUpdating is on its way to its current generation.
	HealthUpdating Health = "updating"
	// HealthDegraded is at work with fewer pods than it should have.
	HealthDegraded Health = "degraded"
	// HealthUnavailable is not at work, or has failed.
	HealthUnavailable Health = "unavailable"
	// HealthMissing does not exist, or is being deleted.
	HealthMissing Health = "missing"
)

// InstalledAddonList is a list of records.
//
// +kubebuilder:object:root=true
type InstalledAddonList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []InstalledAddon `json:"items"`
}
