package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/addon/internal/fields"
	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/object"
)

// An Owner identifies an add-on within a cluster.
type Owner struct {
	StateNamespace, Name string
}

// Labels returns the labels that mark the owner's objects.
func (o Owner) Labels() map[string]string {
	return map[string]string{v1alpha1.LabelAddon: o.Name, v1alpha1.LabelStateNamespace: o.StateNamespace}
}

// Live is what planning needs of an object's metadata. It keeps no annotation
// whole, since kubectl's holds a Secret's values.
type Live struct {
	UID             types.UID
	ResourceVersion string
	Generation      int64
	// Label is the add-on that the object's labels name, if any.
	Label       Owner
	CreatedFor  string
	HoldsData   bool
	Terminating bool
	Finalizers  []string

	ours       *metav1.ManagedFieldsEntry
	otherWrote bool // since our last apply
}

// Observe reduces an object's metadata to what planning needs.
func Observe(m metav1.Object) *Live {
	labels, annotations := m.GetLabels(), m.GetAnnotations()
	live := &Live{
		UID:             m.GetUID(),
		ResourceVersion: m.GetResourceVersion(),
		Generation:      m.GetGeneration(),
		Label:           Owner{StateNamespace: labels[v1alpha1.LabelStateNamespace], Name: labels[v1alpha1.LabelAddon]},
		CreatedFor:      annotations[v1alpha1.AnnotationCreatedFor],
		HoldsData:       annotations[v1alpha1.AnnotationHoldsData] == "true",
		Terminating:     m.GetDeletionTimestamp() != nil,
		Finalizers:      m.GetFinalizers(),
	}
	var latest *metav1.Time
	for _, e := range m.GetManagedFields() {
		if fields.IsOurs(e) {
			live.ours = &e
		} else if latest == nil || latest.Before(e.Time) {
			latest = e.Time
		}
	}
	live.otherWrote = live.ours != nil && latest != nil && !latest.Before(live.ours.Time)
	return live
}

// Applied reports whether the engine is among the object's field managers.
func (l *Live) Applied() bool { return l.ours != nil }

// A Fingerprint is what an object's metadata looked like when it was settled.
type Fingerprint struct {
	ResourceVersion string `json:"resourceVersion"`
	Generation      int64  `json:"generation,omitempty"`
	// Fields is a hash of our managedFields entry. The entry changes when anyone
	// edits or removes a field of ours, but not with others' additions or status.
	Fields string `json:"fields"`
}

// Fingerprint returns the object's present fingerprint.
func (l *Live) Fingerprint() Fingerprint {
	return Fingerprint{ResourceVersion: l.ResourceVersion, Generation: l.Generation, Fields: l.fieldsHash()}
}

func (l *Live) fieldsHash() string {
	if l.ours == nil || l.ours.Time == nil {
		return ""
	}
	// The set is hashed, not its bytes, which differ between JSON and protobuf.
	sum := sha256.Sum256(fmt.Append(nil, l.ours.APIVersion, l.ours.Time.Unix(), fields.Managers{*l.ours}.Ours()))
	return hex.EncodeToString(sum[:12])
}

// Vouches reports whether live is certainly as it was when e was settled, in
// every field of ours. False does not mean that it differs: it means that only
// a dry run can tell.
func (e Entry) Vouches(live *Live) bool {
	switch {
	case e.State != Settled || e.UID != live.UID || live.Terminating:
		return false
	case e.Autoscaled: // the autoscaler can go away without a trace on the object
		return false
	case e.Seen.ResourceVersion == live.ResourceVersion:
		return true
	case e.GroupKind() == object.Secret: // stringData overwrites data and leaves its owner
		return false
	case e.Seen.Generation != live.Generation: // reordering a list changes no owner
		return false
	case !live.otherWrote: // so it was written in our name; times count only seconds
		return false
	}
	return e.Seen.Fields == live.fieldsHash()
}
