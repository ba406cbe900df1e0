// Package plan decides, from an add-on's inventory and the metadata of live
// objects, whose each object is, whether it can have changed, and whether it
// may be deleted. It is pure.
package plan

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/internal/object"
)

// An Inventory names every object that an add-on may have in the cluster. Its
// JSON form is part of the stored format.
type Inventory struct {
	// Salt is random for each add-on. It keeps the hashes that others can read,
	// on pod templates and in the record, from confirming a guess at a Secret.
	Salt string `json:"salt"`
	// Digest identifies the content of the target revision.
	Digest  string  `json:"digest"`
	Entries []Entry `json:"entries"`
}

// A State is how far the engine has come with an object.
type State string

// The states of an entry.
const (
	// Settled objects were last written, or found right, as the entry describes.
	Settled State = ""
	// Pending objects are about to be written, and may or may not exist.
	Pending State = "pending"
	// Adopting objects were someone else's, and the user allowed taking them.
	Adopting State = "adopting"
	// Leaving objects are not declared any more and are to be deleted.
	Leaving State = "leaving"
	// Kept objects are not declared any more, but deleting them would lose data.
	Kept State = "kept"
)

// An Entry is the inventory's knowledge of one object.
type Entry struct {
	object.ID
	State State     `json:"state,omitempty"`
	UID   types.UID `json:"uid,omitempty"`
	// Hash is that of the desired object when it was last settled.
	Hash string      `json:"hash,omitempty"`
	Seen Fingerprint `json:"seen,omitzero"`
	// Schema is the generation of the kind's CRD at that time.
	Schema int64 `json:"schema,omitempty"`
	// Autoscaled objects had their replicas left to an autoscaler.
	Autoscaled bool `json:"autoscaled,omitempty"`
	// Unfinished Jobs were awaited in vain. If one goes away, it runs again.
	Unfinished bool `json:"unfinished,omitempty"`
	Pin        Pin  `json:"pin,omitzero"`
	// DeleteData records that the user allowed this object's data to be lost.
	// It holds for the recorded intent only: each new call has to allow it again.
	DeleteData bool `json:"deleteData,omitempty"`
	// Reason says what deleting a kept object would lose.
	Reason string `json:"reason,omitempty"`
}

// Declared reports whether the object is part of the target revision.
func (e Entry) Declared() bool { return e.State != Leaving && e.State != Kept }

// A Pin lets a workload that was taken over keep the config hash that its pods
// have, even none, for as long as its config stays the same. Without it, taking
// over would restart them.
type Pin struct {
	Config string `json:"config"`
	Stamp  string `json:"stamp,omitempty"`
}

// StampFor returns what a pod template carries for config with the given hash.
func (p Pin) StampFor(config string) string {
	if p.Config == config {
		return p.Stamp
	}
	return config
}
