package addon_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/fitout-dev/fitout/addon"
)

// A world is one test's corner of the cluster. In the manifests, patches and
// names that it is given, $NS stands for its namespace.
type world struct {
	*testing.T
	ns     string
	name   string // of the add-on
	opts   addon.Options
	ignore []addon.Ignore
	config *rest.Config
	engine *addon.Engine
	admin  dynamic.Interface
	log    *requestLog
}

var worlds atomic.Int32

// newWorld starts a parallel test.
func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	return worldIn(t, cluster.Config)
}

// worldIn returns a world whose namespace exists.
func worldIn(t *testing.T, config *rest.Config) *world {
	t.Helper()
	w := &world{T: t, ns: fmt.Sprint("w", worlds.Add(1)), name: "app", admin: dynamic.NewForConfigOrDie(config)}
	w.opts.Timeout = 2 * time.Minute
	w.create(`{apiVersion: v1, kind: Namespace, metadata: {name: $NS}}`)
	return w.via(config)
}

// via returns the world with an engine that connects by config.
func (w *world) via(config *rest.Config) *world {
	w.Helper()
	other := *w
	other.config, other.log = config, &requestLog{}
	logged := rest.CopyConfig(config)
	logged.Wrap(other.log.wrap)
	var err error
	other.engine, err = addon.New(logged, addon.Config{StateNamespace: w.state()})
	w.must(err)
	return &other
}

// named returns the world with another add-on's name.
func (w *world) named(name string) *world {
	other := *w
	other.name = name
	return &other
}

// with returns the world with other options.
func (w *world) with(changes ...func(*addon.Options)) *world {
	other := *w
	for _, change := range changes {
		change(&other.opts)
	}
	return &other
}

func adopt(o *addon.Options)         { o.Adopt = true }
func allowPruneAll(o *addon.Options) { o.AllowPruneAll = true }
func deleteData(o *addon.Options)    { o.DeleteData = true }
func noWait(o *addon.Options)        { o.NoWait = true }

func (w *world) state() string { return w.ns + "-state" }

func (w *world) expand(text string) string { return strings.ReplaceAll(text, "$NS", w.ns) }

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) parse(manifest string) *unstructured.Unstructured {
	w.Helper()
	u := &unstructured.Unstructured{}
	w.must(yaml.Unmarshal([]byte(w.expand(manifest)), &u.Object))
	return u
}

func (w *world) addon(manifests ...string) addon.Addon {
	w.Helper()
	a := addon.Addon{Name: w.name, Namespace: w.ns, Ignore: w.ignore}
	for _, manifest := range manifests {
		a.Objects = append(a.Objects, w.parse(manifest))
	}
	return a
}

func (w *world) try(manifests ...string) (*addon.Result, error) {
	w.Helper()
	return w.engine.Apply(w.Context(), w.addon(manifests...), w.opts)
}

func (w *world) apply(manifests ...string) *addon.Result {
	w.Helper()
	result, err := w.try(manifests...)
	w.must(err)
	return result
}

func (w *world) diff(manifests ...string) *addon.Result {
	w.Helper()
	w.log.take()
	result, err := w.engine.Diff(w.Context(), w.addon(manifests...), w.opts)
	w.must(err)
	w.wroteNothing()
	return result
}

func (w *world) status() *addon.Status {
	w.Helper()
	status, err := w.engine.Status(w.Context(), w.name)
	w.must(err)
	return status
}

func (w *world) uninstall() *addon.Result {
	w.Helper()
	result, err := w.engine.Delete(w.Context(), w.name, w.opts)
	w.must(err)
	return result
}

// converges applies, expects those changes, and expects a second apply to write nothing.
func (w *world) converges(manifests []string, changes ...string) *addon.Result {
	w.Helper()
	result := w.apply(manifests...)
	w.changed(result, changes...)
	w.settled(manifests...)
	return result
}

// settled expects an apply to write nothing.
func (w *world) settled(manifests ...string) {
	w.Helper()
	w.log.take()
	if result := w.apply(manifests...); result.Differs() {
		w.Errorf("a repeated apply reports %q", outcomes(result))
	}
	w.wroteNothing()
}

// refuses expects an apply to write nothing, and to fail with those words. It
// returns the message.
func (w *world) refuses(manifests []string, words ...string) string {
	w.Helper()
	w.log.take()
	result, err := w.try(manifests...)
	w.failed(err, words...)
	if result != nil {
		w.Errorf("a refusal has the result %q", outcomes(result))
	}
	w.wroteNothing()
	return err.Error()
}

// applyUntil applies, and cancels once the engine waits for a reason with those words.
func (w *world) applyUntil(words string, manifests ...string) (*addon.Result, error) {
	w.Helper()
	ctx, opts := w.cancelAt(words)
	return w.engine.Apply(ctx, w.addon(manifests...), opts)
}

func (w *world) cancelAt(words string) (context.Context, addon.Options) {
	ctx, cancel := context.WithCancel(w.Context())
	w.Cleanup(cancel)
	return ctx, w.whenWaiting(words, cancel).opts
}

// whenWaiting returns the world with options that call f, once, when the engine
// waits for a reason with those words.
func (w *world) whenWaiting(words string, f func()) *world {
	f = sync.OnceFunc(f)
	return w.with(func(o *addon.Options) {
		o.Progress.Waiting = func(objects []addon.ObjectStatus) {
			if slices.ContainsFunc(objects, func(o addon.ObjectStatus) bool { return strings.Contains(o.Reason, w.expand(words)) }) {
				f()
			}
		}
	})
}

func (w *world) failed(err error, words ...string) {
	w.Helper()
	if err == nil {
		w.Fatalf("no error, want one with %q", words)
	}
	w.says(err.Error(), words...)
}

func (w *world) says(text string, words ...string) {
	w.Helper()
	for _, word := range words {
		if !strings.Contains(text, w.expand(word)) {
			w.Errorf("%q lacks %q", text, w.expand(word))
		}
	}
}

// outcomes returns "action Kind/name" for each object that is not unchanged.
func outcomes(result *addon.Result) []string {
	var lines []string
	for _, c := range result.Changes {
		if c.Action != addon.Unchanged {
			lines = append(lines, fmt.Sprintf("%s %s/%s", c.Action, c.ID.Kind, c.ID.Name))
		}
	}
	return lines
}

func (w *world) changed(result *addon.Result, want ...string) {
	w.Helper()
	var expanded []string
	for _, line := range want {
		expanded = append(expanded, w.expand(line))
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(expanded)), slices.Sorted(slices.Values(outcomes(result)))); diff != "" {
		w.Errorf("changes (-want +got):\n%s", diff)
	}
}

// change returns the outcome for "Kind/name".
func (w *world) change(result *addon.Result, ref string) addon.Change {
	w.Helper()
	i := slices.IndexFunc(result.Changes, func(c addon.Change) bool { return c.ID.Kind+"/"+c.ID.Name == w.expand(ref) })
	if i < 0 {
		w.Fatalf("no outcome for %s", ref)
	}
	return result.Changes[i]
}

func (w *world) wroteNothing() {
	w.Helper()
	if writes := filter(w.log.take(), isWrite); len(writes) > 0 {
		w.Errorf("unwanted writes: %s", describe(writes))
	}
}

func (w *world) eventually(what string, done func() bool) {
	w.Helper()
	err := wait.PollUntilContextTimeout(w.Context(), 20*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) { return done(), nil })
	if err != nil {
		w.Fatalf("waiting until %s: %v", what, err)
	}
}

// A requestLog has the requests that an engine made.
type requestLog struct {
	mu       sync.Mutex
	requests []*http.Request
}

func (l *requestLog) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(req *http.Request) (*http.Response, error) {
		l.mu.Lock()
		l.requests = append(l.requests, req)
		l.mu.Unlock()
		return next.RoundTrip(req)
	})
}

// take returns the requests since it was last called.
func (l *requestLog) take() []*http.Request {
	l.mu.Lock()
	defer l.mu.Unlock()
	requests := l.requests
	l.requests = nil
	return requests
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// before returns the world with an engine that calls f, once, before the first
// write whose method and path end like that.
func (w *world) before(method, pathSuffix string, f func()) *world {
	f = sync.OnceFunc(f)
	config := rest.CopyConfig(w.config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(req *http.Request) (*http.Response, error) {
			if isWrite(req) && req.Method == method && strings.HasSuffix(req.URL.Path, w.expand(pathSuffix)) {
				f()
			}
			return next.RoundTrip(req)
		})
	})
	return w.via(config)
}

func isWrite(req *http.Request) bool {
	return req.Method != http.MethodGet && !req.URL.Query().Has("dryRun") && !strings.HasSuffix(req.URL.Path, "/selfsubjectaccessreviews")
}

func describe(requests []*http.Request) []string {
	var lines []string
	for _, req := range requests {
		lines = append(lines, req.Method+" "+req.URL.Path)
	}
	return lines
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func (w *world) equal(what string, want, got any) {
	w.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		w.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
