package plan

import (
	"slices"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/object"
)

// A Claim is an add-on's standing toward an existing object that it declares.
type Claim int

// The claims.
const (
	// Foreign objects are not the add-on's, and it needs leave to adopt them.
	Foreign Claim = iota
	// Ours are in the inventory.
	Ours
	// Allowed objects are still foreign, but their adoption is on record.
	Allowed
	// Left objects were applied by an add-on of this name, whose record is gone.
	Left
	// Contested objects bear another add-on's labels. Its inventory decides.
	Contested
)

// Claim judges an existing object that the owner declares. entry is the
// inventory's, or nil.
func (o Owner) Claim(id object.ID, entry *Entry, live *Live) Claim {
	known := entry != nil
	switch {
	case live.Label != o && live.Label.Name != "":
		return Contested
	case known && entry.State == Adopting && entry.UID == live.UID:
		return Allowed
	case known && (entry.UID == live.UID || live.Label == o):
		return Ours
	case live.Label == o && live.Applied():
		return Left
	case id.GroupKind() == object.Namespace && live.CreatedFor == o.Name:
		return Ours
	case known && entry.State != Adopting && id.GroupKind() == object.ServiceAccount && id.Name == "default":
		return Ours // Kubernetes makes one in every new namespace, and may be quicker
	}
	return Foreign
}

// MayDelete reports whether live is the very object that entry stands for, and
// still the owner's. Anything else is forgotten instead of deleted.
func (o Owner) MayDelete(entry Entry, live *Live) bool {
	marked := live.Label == o && live.Applied()
	switch {
	case live.Label != o && live.Label.Name != "":
		return false
	case entry.State == Adopting:
		return marked // else the adoption never happened
	case entry.State == Pending: // it may have been created after the entry was saved
		return marked || entry.UID == live.UID
	}
	return entry.UID == live.UID
}

// Vital reports whether deleting the object would break the cluster or fitout.
// No flag allows that.
func (o Owner) Vital(id object.ID) bool {
	switch id.GroupKind() {
	case object.Namespace:
		return slices.Contains([]string{
			"default", "kube-node-lease", "kube-public", "kube-system", v1alpha1.DefaultStateNamespace, o.StateNamespace,
		}, id.Name)
	case object.Node: // an add-on may label one, but never made it
		return true
	case object.CRD:
		return id.Name == "installedaddons."+v1alpha1.GroupVersion.Group
	}
	return false
}
