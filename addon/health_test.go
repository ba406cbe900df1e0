package addon_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/fitout-dev/fitout/addon"
	"github.com/fitout-dev/fitout/api/v1alpha1"
)

func TestUnhealthyIsExplained(t *testing.T) {
	for name, test := range map[string]struct{ manifest, cause string }{
		"image":           {workload{image: "app:missing"}.String(), "cannot pull the image app:missing: not found"},
		"crash":           {workload{kind: "StatefulSet", image: "app:crash"}.String(), "container app exited with code 1"},
		"readiness":       {workload{kind: "DaemonSet", image: "app:unready"}.String(), "Readiness probe failed"},
		"scheduling":      {workload{pod: "nodeSelector: {disk: none}"}.String(), "cannot be scheduled"},
		"missing mount":   {mounting("absent", ""), `configmap "absent" not found`},
		"missing secret":  {workload{container: "envFrom: [{secretRef: {name: absent}}]"}.String(), `secret "absent" not found`},
		"missing account": {workload{pod: "serviceAccountName: absent"}.String(), `serviceaccount "absent" not found`},
		"no pod is made":  {workload{kind: "StatefulSet", pod: "serviceAccountName: absent"}.String(), `serviceaccount "absent" not found`},
		"claim":           {claim("data"), `storageclass.storage.k8s.io "$NS" not found`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			result, err := w.applyUntil(test.cause, test.manifest, configMap("fine", ""))
			w.failed(err, "is unavailable", test.cause)
			w.equal("health", v1alpha1.HealthUnavailable, result.Health)
			w.says(w.condition("Applied"), "True")
			w.says(w.condition("Ready"), "False", "Unhealthy")

			status := w.status()
			w.equal("status", v1alpha1.HealthUnavailable, status.Health)
			w.says(status.Objects[0].Reason+status.Objects[1].Reason, test.cause)
		})
	}
}

func TestTimeout(t *testing.T) {
	w := newWorld(t)
	stuck := workload{image: "app:unready"}.String()
	w.with(noWait).apply(stuck)
	w.says(w.condition("Ready"), "Unknown", "NotAwaited")
	_, err := w.with(func(o *addon.Options) { o.Timeout = time.Second }).try(stuck)
	w.failed(err, "timed out after 1s")
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("%v is not a deadline", err)
	}
}

func TestOldPodsDoNotMakeARolloutReady(t *testing.T) {
	w := newWorld(t)
	w.apply(workload{}.String())
	result, err := w.applyUntil("cannot pull", workload{image: "app:missing"}.String())
	w.failed(err, "Deployment $NS/web is updating")
	w.equal("health", v1alpha1.HealthUpdating, result.Health)

	_, err = w.try(workload{image: "app:missing", spec: "progressDeadlineSeconds: 1"}.String())
	w.failed(err, "is degraded", "past its progress deadline", "cannot pull the image")
	w.converges(list(workload{image: "app:2"}.String()), "updated Deployment/web")
}

func TestWaitOutlastsAnOutage(t *testing.T) {
	w := newWorld(t)
	var refusals atomic.Int32
	config := rest.CopyConfig(w.config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(req *http.Request) (*http.Response, error) {
			if req.Method == http.MethodGet && strings.HasSuffix(req.URL.Path, "/deployments/web") && refusals.Add(-1) >= 0 {
				return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
			}
			return next.RoundTrip(req)
		})
	})
	result := w.via(config).before(http.MethodPatch, "/deployments/web", func() { refusals.Store(2) }).apply(workload{}.String())
	w.equal("health", v1alpha1.HealthReady, result.Health)
	w.says(strings.Join(result.Notices, ""), "was not available")
}

func TestLaterWaitUpdatesTheRecord(t *testing.T) {
	w := newWorld(t)
	w.with(noWait).apply(workload{}.String())
	w.converges(list(workload{}.String()))
	w.says(w.condition("Ready"), "True")
}

func TestCustomResourceConditions(t *testing.T) {
	w := newWorld(t)
	withStatus := strings.Replace(crd(size), "properties: {spec:", "properties: {status: {type: object, x-kubernetes-preserve-unknown-fields: true}, spec:", 1)
	w.apply(withStatus, widget("one", ""))
	w.edit("Widget/one", `{status: {conditions: [{type: Ready, status: "False", message: no licence}]}}`)
	w.equal("health", v1alpha1.HealthUnavailable, w.status().Health)
	w.whenWaiting("no licence", func() {
		w.edit("Widget/one", `{status: {conditions: [{type: Ready, status: "True"}]}}`)
	}).converges(list(withStatus, widget("one", "")))

	w.edit("Widget/one", `{status: {conditions: [{type: Ready, status: "True", observedGeneration: 1}]}}`)
	w.equal("health at an old generation", v1alpha1.HealthUpdating, w.status().Health)
}

func TestClaimThatAwaitsItsFirstPod(t *testing.T) {
	w := newWorld(t)
	result := w.apply(claim("data"), `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: $NS},
		provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}`)
	w.says(strings.Join(result.Notices, ""), "bound when a pod first uses it")
}

// Not parallel: it takes a node away from everyone.
func TestDeadNodeDoesNotBlockADaemonSet(t *testing.T) {
	w := worldIn(t, cluster.Config)
	agent := workload{kind: "DaemonSet", name: "agent", spec: "updateStrategy: {rollingUpdate: {maxUnavailable: 2}}"}
	w.apply(agent.String())

	w.must(cluster.SetNodeDown(t.Context(), "node-3", true))
	defer func() { w.must(cluster.SetNodeDown(t.Context(), "node-3", false)) }()
	agent.image = "app:2"
	tolerant := workload{kind: "DaemonSet", name: "tolerant", pod: "tolerations: [{operator: Exists}]"}
	result := w.apply(agent.String(), tolerant.String())
	w.says(strings.Join(result.Notices, "\n"), "DaemonSet $NS/tolerant: not awaited on nodes that are down: node-3")
	w.equal("status", v1alpha1.HealthReady, w.status().Health)

	// The pods on the other nodes still count.
	tolerant.image, tolerant.spec = "app:crash", agent.spec
	_, err := w.applyUntil("exited with code 1", agent.String(), tolerant.String())
	w.failed(err, "DaemonSet $NS/tolerant is ")
}
