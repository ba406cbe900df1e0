package addon_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/fitout-dev/fitout/addon"
)

var errKilled = errors.New("killed")

// killedAfter runs f with an engine that is cut off from the server right after
// its nth write, before it sees the answer. It reports whether that happened.
func (w *world) killedAfter(n int, f func(context.Context, *world) error) bool {
	w.Helper()
	ctx, cancel := context.WithCancel(w.Context())
	defer cancel()
	var (
		mu     sync.Mutex // writes go one at a time, so that they can be counted
		writes int
	)
	config := rest.CopyConfig(w.config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(req *http.Request) (*http.Response, error) {
			// The Lease's renewals come by the clock, and are not a step of the run.
			counts := isWrite(req) && (req.Method != http.MethodPut || !strings.Contains(req.URL.Path, "/leases/"))
			if counts {
				mu.Lock()
				defer mu.Unlock()
			}
			if ctx.Err() != nil {
				return nil, errKilled
			}
			resp, err := next.RoundTrip(req)
			if counts && err == nil && resp.StatusCode < http.StatusBadRequest {
				if writes++; writes == n {
					cancel()
					return nil, errors.Join(errKilled, resp.Body.Close())
				}
			}
			return resp, err
		})
	})
	err := f(ctx, w.via(config))
	if ctx.Err() == nil {
		w.must(err)
		return false
	}
	// In place of waiting the Lease out, which TestLeaseOfADeadWriterExpires does.
	if w.find(w.lease()) != nil {
		w.edit(w.lease(), `{spec: {renewTime: "2000-01-01T00:00:00.000000Z"}}`)
	}
	return true
}

// atEveryWrite runs a test with n = 1, 2, ... until its run is not cut short.
func atEveryWrite(t *testing.T, atLeast int, test func(w *world, n int) (killed bool)) {
	t.Helper()
	t.Parallel()
	for n, killed := 1, true; killed; n++ {
		if !t.Run(fmt.Sprint("write ", n), func(t *testing.T) { killed = test(worldIn(t, cluster.Config), n) }) {
			return
		}
		if !killed && n <= atLeast {
			t.Errorf("the run has only %d writes, want at least %d", n-1, atLeast)
		}
	}
}

func applying(manifests ...string) func(context.Context, *world) error {
	return func(ctx context.Context, w *world) error {
		_, err := w.engine.Apply(ctx, w.addon(manifests...), w.opts)
		return err
	}
}

// holdsExactly expects the add-on's objects to be those, and its state to have no litter.
func (w *world) holdsExactly(want ...string) {
	w.Helper()
	var got []string
	for _, kind := range list("ConfigMap", "Secret", "Service", "Deployment", "RoleBinding") {
		objects, err := w.resource(kind, "").List(w.Context(), metav1.ListOptions{LabelSelector: "fitout.dev/addon=" + w.name})
		w.must(err)
		for _, u := range objects.Items {
			got = append(got, kind+"/"+u.GetName())
		}
	}
	w.equal("objects", slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got)))

	var used []string
	if w.find(w.record()) != nil {
		for blob := range strings.FieldsSeq(w.field(w.record(), ".spec.inventory.name") + " " + w.field(w.record(), ".spec.history[*].content.name")) {
			used = append(used, blob+".0")
		}
		w.says(w.condition("Ready"), "True")
	}
	w.equal("state", slices.Sorted(slices.Values(used)), w.names("Secret", w.state()))
}

var (
	firstVersion = list(configMap("conf", "a: one"), configMap("dropped", ""), binding("view"),
		strings.Replace(mounting("conf", ""), "spec: {", "spec: {replicas: 2, ", 1))
	firstObjects = list("ConfigMap/conf", "ConfigMap/dropped", "RoleBinding/x", "Deployment/web")

	// It updates, rolls, hands replicas over, clears the way for a strategy,
	// recreates, creates, adopts and prunes.
	secondVersion = list(configMap("conf", "a: two"), secret("added", "a: b"), configMap("adopted", "a: b"), binding("edit"),
		strings.Replace(mounting("conf", ""), "spec: {", "spec: {strategy: {type: Recreate}, ", 1))
	secondObjects = list("ConfigMap/conf", "Secret/added", "ConfigMap/adopted", "RoleBinding/x", "Deployment/web")
)

func (w *world) beforeUpgrade() {
	w.Helper()
	w.apply(firstVersion...)
	w.createAs("helm", configMap("adopted", "a: b, old: x"))
}

func TestKilledInstallIsFinished(t *testing.T) {
	objects := append(list(crd(size), widget("one", "size: 1"), in("$NS-new", secret("far", ""))), firstVersion...)
	atEveryWrite(t, 16, func(w *world, n int) bool {
		killed := w.killedAfter(n, applying(objects...))
		w.equal("revision", int64(1), w.apply(objects...).Revision)
		w.settled(objects...)
		w.holdsExactly(firstObjects...)
		w.exist("Widget/one", "Secret/$NS-new/far")
		w.has("Deployment/web", ".metadata.generation", "1")
		return killed
	})
}

func TestKilledInstallLeavesNoOrphan(t *testing.T) {
	atEveryWrite(t, 12, func(w *world, n int) bool {
		killed := w.killedAfter(n, applying(firstVersion...))
		w.with(allowPruneAll).apply(secret("other", ""))
		w.holdsExactly("Secret/other")
		return killed
	})
}

func TestKilledUpgradeIsFinished(t *testing.T) {
	atEveryWrite(t, 18, func(w *world, n int) bool {
		w.beforeUpgrade()
		killed := w.with(adopt).killedAfter(n, applying(secondVersion...))
		// Once the adoption is on record, it needs no second leave.
		if w.field(w.record(), ".spec.revision") == "1" {
			w = w.with(adopt)
		}
		w.equal("revision", int64(2), w.apply(secondVersion...).Revision)
		w.settled(secondVersion...)
		w.holdsExactly(secondObjects...)
		w.has("ConfigMap/adopted", ".data", `{"a":"b"}`)
		w.has("RoleBinding/x", ".roleRef.name", "edit")
		w.has("Deployment/web", ".spec.replicas", "2")
		w.has("Deployment/web", `.metadata.annotations.deployment\.kubernetes\.io/revision`, "2")
		w.has("Deployment/web", `.metadata.managedFields[?(@.manager=="fitout")].operation`, "Apply")
		return killed
	})
}

func TestKilledUpgradeIsUndone(t *testing.T) {
	atEveryWrite(t, 18, func(w *world, n int) bool {
		w.beforeUpgrade()
		killed := w.with(adopt).killedAfter(n, applying(secondVersion...))
		taken := w.field("ConfigMap/adopted", `.metadata.labels.fitout\.dev/addon`) != ""
		// A change, so that the run writes, and sweeps up after the killed one.
		w.apply(append(list(service("web", "{port: 80}")), firstVersion...)...)
		w.holdsExactly(append(list("Service/web"), firstObjects...)...)
		w.has("RoleBinding/x", ".roleRef.name", "view")
		if !taken {
			w.exist("ConfigMap/adopted")
		}
		return killed
	})
}

func TestKilledDeleteIsFinished(t *testing.T) {
	atEveryWrite(t, 12, func(w *world, n int) bool {
		w.apply(firstVersion...)
		uninstall := func(ctx context.Context, w *world) error {
			_, err := w.engine.Delete(ctx, w.name, w.opts)
			return err
		}
		killed := w.killedAfter(n, uninstall)
		if err := uninstall(w.Context(), w); !errors.Is(err, addon.ErrNotInstalled) {
			w.must(err)
		}
		w.gone(w.record(), w.lease())
		w.holdsExactly()
		return killed
	})
}

// The shared cluster has fitout's CRD already; this is about installing it.
func TestKilledBootstrapIsFinished(t *testing.T) {
	w := worldIn(t, ownCluster(t).Config)
	conf := configMap("conf", "")
	for _, made := range list("Namespace/"+w.state(), "CustomResourceDefinition/installedaddons.fitout.dev") {
		w.gone(made)
		w.killedAfter(1, applying(conf))
		w.exist(made)
	}
	w.converges(list(conf), "created ConfigMap/conf")
}

func TestWriteWhoseAnswerIsLostIsRepeated(t *testing.T) {
	w := newWorld(t)
	var lost atomic.Bool
	config := rest.CopyConfig(w.config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(req *http.Request) (*http.Response, error) {
			resp, err := next.RoundTrip(req)
			if err == nil && isWrite(req) && strings.HasSuffix(req.URL.Path, "/configmaps/conf") && !lost.Swap(true) {
				return nil, errors.Join(&net.OpError{Op: "read", Err: syscall.ECONNRESET}, resp.Body.Close())
			}
			return resp, err
		})
	})
	w.via(config).converges(list(configMap("conf", "a: b")), "created ConfigMap/conf")
	w.equal("an answer was lost", true, lost.Load())
}

func TestLeaseOfADeadWriterExpires(t *testing.T) {
	w := newWorld(t)
	w.apply(configMap("conf", "a: one"))
	// Its clock ran far ahead, so only our own count of the term can free the Lease.
	w.create(in(w.state(), `{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: addon.app},
		spec: {holderIdentity: laptop, leaseDurationSeconds: 2, renewTime: "2999-01-01T00:00:00.000000Z"}}`))
	w.settled(configMap("conf", "a: one")) // which needs no Lease

	var notices []string
	w.with(func(o *addon.Options) { o.Progress.Noticed = func(text string) { notices = append(notices, text) } }).
		converges(list(configMap("conf", "a: two")), "updated ConfigMap/conf")
	w.equal("notices", list("waiting for laptop, which holds the Lease of app"), notices)
	w.gone(w.lease())
}

func TestWritersTakeTurns(t *testing.T) {
	w := newWorld(t)
	var writers sync.WaitGroup
	for i := range 4 {
		writers.Go(func() {
			if _, err := w.try(configMap("conf", fmt.Sprint("by: writer", i)), configMap(fmt.Sprint("writer", i), "")); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	w.has(w.record(), ".spec.revision", "4")
	w.holdsExactly("ConfigMap/conf", "ConfigMap/"+w.field("ConfigMap/conf", ".data.by"))
}

func TestLosingTheLeaseCancelsTheRun(t *testing.T) {
	w := newWorld(t)
	w.apply(workload{}.String(), configMap("dropped", ""))
	_, err := w.whenWaiting("Readiness probe failed", func() { w.edit(w.lease(), `{spec: {holderIdentity: usurper}}`) }).try(workload{image: "app:unready"}.String())
	w.failed(err, "lost the add-on's Lease")
	w.exist("ConfigMap/dropped")
	w.has(w.lease(), ".spec.holderIdentity", "usurper")
}

func TestStalledWriterCannotOverwriteItsSuccessor(t *testing.T) {
	w := newWorld(t)
	w.apply(configMap("conf", "by: first"))
	overtake := func() {
		w.remove(w.lease())
		w.apply(configMap("conf", "by: successor"), configMap("theirs", ""))
	}
	_, err := w.before(http.MethodPut, "/installedaddons/app", overtake).try(configMap("conf", "by: stalled"))
	if err == nil {
		t.Fatal("the stalled writer succeeded")
	}
	w.has("ConfigMap/conf", ".data.by", "successor")
	w.settled(configMap("conf", "by: successor"), configMap("theirs", ""))
}
