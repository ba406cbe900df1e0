package addon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/fitout-dev/fitout/addon/internal/desired"
	"github.com/fitout-dev/fitout/addon/internal/health"
	"github.com/fitout-dev/fitout/addon/internal/kube"
	"github.com/fitout-dev/fitout/addon/internal/plan"
	"github.com/fitout-dev/fitout/addon/internal/record"
	"github.com/fitout-dev/fitout/internal/object"
)

// maxErrors is how many objects' failures one error spells out.
const maxErrors = 20

// A run is one attempt to bring one add-on to a target. It is planned without
// a write (plan.go), and then perhaps carried out (converge.go).
type run struct {
	*Engine
	opts   Options
	owner  plan.Owner
	kinds  *kube.Kinds
	record *record.Record

	target   *target
	set      *desired.Set
	steps    []*step // in the order of applying
	byID     map[object.ID]*step
	removals []*removal // in the order of pruning
	// generations has, for each custom kind, the generation of its CRD.
	generations map[schema.GroupKind]int64

	// What is read only if some object needs it.
	isAdmin     kube.Memo[struct{}, bool]
	autoscaled  kube.Memo[string, map[object.ID]bool]
	schemas     kube.Memo[schema.GroupVersion, managedfields.TypeConverter]
	inventories kube.Memo[plan.Owner, map[object.ID]plan.Entry]
	previous    kube.Memo[struct{}, map[object.ID]object.Object]

	mu       sync.Mutex // guards the fields below, and calls to opts.Progress
	notices  []string
	noticed  map[string]bool
	reported int // how many notices were passed on
}

// A step is the run's work on one declared object.
type step struct {
	*desired.Object
	resource  kube.Resource
	entry     plan.Entry // as it stands at this point of the run
	live      *plan.Live // nil while the object does not exist
	change    Change
	verdict   health.Verdict
	jobSeenAt string // the resourceVersion at which a Job was last written or judged

	todo       bool      // it is yet to be written
	err        error     // why it was refused or failed
	unread     error     // why its object could not be read, so that live says nothing
	waitsFor   error     // why its write is put off
	firstTried time.Time // when its write was first attempted

	implied      bool                       // a namespace that is needed but not declared
	adopt        bool                       // other deploy tools' fields are to become ours
	takenOver    bool                       // it is new to the inventory, but not to the cluster
	replace      bool                       // the live object must be gone before the write
	deferred     bool                       // it could not be checked before the run's other writes
	contentMoves bool                       // it is config, and what pods see of it changes
	needsCare    bool                       // its write starts from a fresh read; see prepare
	clearWay     bool                       // others' edits clash with it, and are to be undone
	regain       *fieldpath.Set             // what we owned before its managedFields were erased
	liveSecret   *unstructured.Unstructured // for masking its values
}

// A removal is the run's work on one object that is no longer declared.
type removal struct {
	entry     plan.Entry
	resource  kube.Resource
	live      *plan.Live
	change    Change
	forget    bool // it leaves the inventory
	requested bool // the server has accepted its deletion
	reported  bool
	err       error
}

// begin reads what every run starts from.
func (e *Engine) begin(ctx context.Context, name string, opts Options) (*run, error) {
	if err := checkName("the add-on name", name); err != nil {
		return nil, err
	}
	r := &run{Engine: e, opts: opts, owner: plan.Owner{StateNamespace: e.store.Namespace, Name: name}, noticed: make(map[string]bool)}
	var err error
	if r.kinds, err = e.client.Discover(ctx); err != nil {
		return nil, err
	}
	if r.record, err = e.store.Load(ctx, name); err != nil {
		return nil, advise(err)
	}
	return r, nil
}

// selector matches the add-on's objects, and some that copied their labels.
func (r *run) selector() string { return labels.Set(r.owner.Labels()).String() }

// stages returns the steps, grouped by stage.
func (r *run) stages() [][]*step {
	return groupRuns(r.steps, func(s *step) plan.Stage { return s.Stage })
}

// notice keeps a remark for the user, once.
func (r *run) notice(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if text := fmt.Sprintf(format, args...); !r.noticed[text] {
		r.notices, r.noticed[text] = append(r.notices, text), true
	}
}

// progress calls report, after passing on the notices that are new. Planning
// does not call it, because a plan may be thrown away and made again.
func (r *run) progress(report func(Progress)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for ; r.reported < len(r.notices); r.reported++ {
		if r.opts.Progress.Noticed != nil {
			r.opts.Progress.Noticed(r.notices[r.reported])
		}
	}
	report(r.opts.Progress)
}

func (r *run) reportChange(c Change) {
	r.progress(func(p Progress) {
		if p.Changed != nil {
			p.Changed(c)
		}
	})
}

func (r *run) reportWaiting(objects []ObjectStatus) {
	r.progress(func(p Progress) {
		if p.Waiting != nil {
			p.Waiting(objects)
		}
	})
}

func (r *run) result() *Result {
	r.progress(func(Progress) {})
	result := &Result{Revision: r.record.Spec.Revision, Notices: r.notices}
	for _, s := range r.steps {
		result.Changes = append(result.Changes, s.change)
	}
	for _, m := range r.removals {
		if m.change.Action != "" {
			result.Changes = append(result.Changes, m.change)
		}
	}
	return result
}

// stepErrors returns the refusals and failures so far, each under its object's name.
func (r *run) stepErrors() error {
	var errs []error
	for _, s := range r.steps {
		if s.err != nil {
			errs = append(errs, s.Errorf("%w", s.err))
		}
	}
	return join(errs)
}

func join(errs []error) error {
	if more := len(errs) - maxErrors; more > 1 {
		errs = append(errs[:maxErrors], fmt.Errorf("and %d more", more))
	}
	return errors.Join(errs...)
}

// groupRuns splits items where their key changes.
func groupRuns[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	for start, i := 0, 1; i <= len(items); i++ {
		if i == len(items) || key(items[i]) != key(items[start]) {
			groups, start = append(groups, items[start:i]), i
		}
	}
	return groups
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
