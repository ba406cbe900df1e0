// Package addon installs sets of Kubernetes objects and keeps track of them. It
// is the engine behind the fitout command, for programs that build their
// objects in Go.
//
// An [Engine] applies on the server side, in dependency order, owns only the
// fields that are declared, waits for health, and then prunes what an earlier
// revision declared and this one does not. It loses no data unless an option
// allows that loss. All its state is in the cluster: a process can be killed at
// any point, and the next call finishes the job.
//
// No result, error or progress report holds a value of a Secret.
package addon

import (
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/object"
)

// ErrNotInstalled means that the state namespace has no record of the add-on.
var ErrNotInstalled = errors.New("no such add-on is installed")

// DefaultTimeout bounds a call whose options set no other limit.
const DefaultTimeout = 5 * time.Minute

// An Addon is a named set of objects.
type Addon struct {
	// Name is a DNS label, unique in the state namespace.
	Name string
	// Objects are of the types in k8s.io/api, or of any type that has its
	// apiVersion and kind set. They are not modified.
	Objects []runtime.Object
	// Origins optionally says, for errors, where the object of each index came from.
	Origins []string
	// Namespace is given to objects that need one and name none. The default is "default".
	Namespace string
	// Ignore names fields that someone else manages.
	Ignore []Ignore
	// Owner names the program or stack that the add-on belongs to. Applying it
	// under another owner takes [Options.Adopt].
	Owner string
	// Source says where the objects came from. A change of it is reported.
	Source string
}

// An Ignore names a field that is set as declared when its object is created,
// and afterwards keeps its live value.
type Ignore struct {
	// Kind, Namespace and Name select objects. An empty one matches any.
	Kind, Namespace, Name string
	// Path is like spec.template.spec.containers[name=app].image or
	// metadata.annotations["example.com/key"].
	Path string
}

// Options tune one call. The zero value is the safest.
type Options struct {
	// DryRun plans and checks, and writes nothing.
	DryRun bool
	// NoWait returns without waiting for health. Config that pods still use is
	// then left for a later call to prune.
	NoWait bool
	// Timeout bounds the whole call. The default is [DefaultTimeout].
	Timeout time.Duration
	// Adopt takes over objects that exist and belong to no add-on, and an add-on
	// that has another owner.
	Adopt bool
	// AllowPruneAll accepts objects of which none was in the previous revision,
	// or no objects at all.
	AllowPruneAll bool
	// DeleteData lets claims, volumes, CRDs with instances and namespaces with
	// others' objects be deleted.
	DeleteData bool
	// RequireSameSource refuses to prune when [Addon.Source] has changed. It is
	// for a name that was derived, and so may be another source's by accident.
	RequireSameSource bool
	Progress          Progress
}

// Progress follows a call as it runs. Its functions may be nil, and are never
// called at the same time.
type Progress struct {
	// Changed receives each object's outcome.
	Changed func(Change)
	// Waiting receives all that is being waited for, each time it is looked at.
	Waiting func([]ObjectStatus)
	// Noticed receives each of [Result.Notices].
	Noticed func(string)
}

// A Result is what a call did, or in a dry run would do.
type Result struct {
	// Revision is the add-on's recorded revision. A dry run records none.
	Revision int64
	// Changes has one item for each object, unchanged ones included: those that
	// are declared in the order of applying, then those that are not.
	Changes []Change
	// Health is empty if it was not waited for.
	Health v1alpha1.Health
	// Notices are worth telling a person, and are not failures.
	Notices []string
}

// Differs reports whether any object had to be written or deleted, whether or
// not that was done.
func (r *Result) Differs() bool {
	for _, c := range r.Changes {
		if c.Action != Unchanged && c.Action != Kept && c.Action != Released {
			return true
		}
	}
	return false
}

// A Change is the outcome for one object.
type Change struct {
	ID     ID
	Action Action
	// Note adds to the action, if there is more to say: which fields had
	// drifted, why an object is kept, why it failed.
	Note string
	// Before and After are set in a dry run, where the object exists and
	// differs. They lack status and the server's own metadata.
	Before, After *unstructured.Unstructured
}

// An Action is what happened to an object.
type Action string

// The actions.
const (
	Unchanged Action = "unchanged"
	Created   Action = "created"
	// Updated objects had a new declaration.
	Updated Action = "updated"
	// Repaired objects had drifted from their declaration.
	Repaired Action = "repaired"
	Adopted  Action = "adopted"
	// Recreated objects had a change to a field that cannot be updated.
	Recreated Action = "recreated"
	Deleted   Action = "deleted"
	// Kept objects are not declared any more, but were not deleted, to lose no data.
	Kept Action = "kept"
	// Released objects are not declared any more, and have become someone else's.
	Released Action = "released"
	// Held objects were not touched, because something had to happen first.
	Held   Action = "held"
	Failed Action = "failed"
)

// An ID identifies an object, at whatever API version.
type ID struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// String returns "Kind namespace/name", or "Kind name" without a namespace.
func (id ID) String() string { return object.ID(id).String() }
