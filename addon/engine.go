package addon

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/fitout-dev/fitout/addon/internal/kube"
	"github.com/fitout-dev/fitout/addon/internal/record"
	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// An Engine manages the add-ons of one cluster. It is safe for concurrent use.
type Engine struct {
	client *kube.Client
	store  record.Store
}

// Config says how an [Engine] is set up. The zero value is ready for use.
type Config struct {
	// StateNamespace holds the records. The default is [v1alpha1.DefaultStateNamespace].
	StateNamespace string
}

// New returns an engine for a cluster. It makes no request. Unless cluster sets a
// rate limit, the engine has none, and bounds its requests in flight instead.
func New(cluster *rest.Config, config Config) (*Engine, error) {
	stateNamespace := cmp.Or(config.StateNamespace, v1alpha1.DefaultStateNamespace)
	if err := checkName("the state namespace", stateNamespace); err != nil {
		return nil, err
	}
	client, err := kube.New(cluster)
	if err != nil {
		return nil, fmt.Errorf("setting up the connection: %w", err)
	}
	return &Engine{client: client, store: record.Store{Client: client, Namespace: stateNamespace}}, nil
}

// Apply makes the cluster match the add-on, waits for its health, and prunes.
//
// A refusal or a rejected dry run changes nothing and returns no result. After
// a later failure Apply goes on with what is independent of it, and returns the
// result along with an error that names each object that failed.
func (e *Engine) Apply(ctx context.Context, a Addon, opts Options) (*Result, error) {
	return e.converge(ctx, a.Name, opts, func(ctx context.Context, _ *record.Record) (*target, error) { return declare(ctx, a) })
}

// Diff returns what Apply would do. It is Apply with [Options.DryRun].
func (e *Engine) Diff(ctx context.Context, a Addon, opts Options) (*Result, error) {
	opts.DryRun = true
	return e.Apply(ctx, a, opts)
}

// Delete deletes the add-on's objects and then its record. Objects that are
// kept for their data stay, and an add-on of the same name takes them back.
func (e *Engine) Delete(ctx context.Context, name string, opts Options) (*Result, error) {
	return e.converge(ctx, name, opts, func(_ context.Context, r *record.Record) (*target, error) {
		if !r.Exists() {
			return nil, e.notInstalled(name)
		}
		return &target{owner: r.Spec.Owner, source: r.Spec.Source, deleting: true}, nil
	})
}

// Rollback applies a stored revision again, as a new revision. Revision 0 means
// the one before the current. CRDs stay as they are, because an older schema
// could drop data that was stored under the newer.
func (e *Engine) Rollback(ctx context.Context, name string, revision int64, opts Options) (*Result, error) {
	return e.converge(ctx, name, opts, func(ctx context.Context, r *record.Record) (*target, error) {
		if !r.Exists() {
			return nil, e.notInstalled(name)
		}
		if revision == 0 && r.Spec.Revision < 2 {
			return nil, fmt.Errorf("%s has no earlier revision to roll back to", name)
		}
		number := cmp.Or(revision, r.Spec.Revision-1)
		old, err := e.stored(ctx, r, number)
		if err != nil {
			return nil, err
		}
		current, err := e.stored(ctx, r, r.Spec.Revision)
		if err != nil {
			return nil, err
		}
		old.keepCRDs(current)
		old.rollbackTo = number
		return old, nil
	})
}

// History returns the add-on's stored revisions, oldest first.
func (e *Engine) History(ctx context.Context, name string) ([]v1alpha1.Revision, error) {
	r, err := e.begin(ctx, name, Options{})
	if err != nil {
		return nil, err
	}
	if !r.record.Exists() {
		return nil, e.notInstalled(name)
	}
	return slices.Clone(r.record.Spec.History), nil
}

// List returns the names of the installed add-ons, sorted.
func (e *Engine) List(ctx context.Context) ([]string, error) {
	// Discovery comes first because it best explains a server that is not there.
	if _, err := e.client.Discover(ctx); err != nil {
		return nil, err
	}
	names, err := e.store.Names(ctx)
	return names, advise(err)
}

func (e *Engine) notInstalled(name string) error {
	return fmt.Errorf("%s: %w in %s; fitout status lists those that are", name, ErrNotInstalled, e.store.Namespace)
}

func isName(name string) bool { return len(validation.IsDNS1123Label(name)) == 0 }

func checkName(what, name string) error {
	if !isName(name) {
		return fmt.Errorf("%s %q is not valid; use up to 63 lower-case letters, digits and inner dashes", what, name)
	}
	return nil
}
