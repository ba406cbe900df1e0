package health_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/fitout-dev/fitout/addon/internal/health"
	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// parse reads the insides of YAML flow maps.
func parse[T any](t *testing.T, texts ...string) []T {
	t.Helper()
	values := make([]T, len(texts))
	for i, text := range texts {
		if err := yaml.Unmarshal([]byte("{"+text+"}"), &values[i]); err != nil {
			t.Fatal(err)
		}
	}
	return values
}

func parseObject(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	return &parse[unstructured.Unstructured](t, text)[0]
}

func words(v health.Verdict) string {
	text := strings.TrimSuffix(string(v.Health)+": "+v.Reason, ": ")
	if v.Failed {
		text += " (for good)"
	}
	return text
}

func TestOf(t *testing.T) {
	deployment := func(spec string, existing, updated, ready, available int, conditions string) string {
		return fmt.Sprintf(`apiVersion: apps/v1, kind: Deployment, metadata: {generation: 1}, spec: {%s}, status: {observedGeneration: 1,
			replicas: %d, updatedReplicas: %d, readyReplicas: %d, availableReplicas: %d, conditions: [%s]}`, spec, existing, updated, ready, available, conditions)
	}
	const (
		two       = "replicas: 2"
		available = `{type: Available, status: "True"}`
		job       = "apiVersion: batch/v1, kind: Job, "
		widget    = "apiVersion: example.com/v1, kind: Widget, "
		api       = "apiVersion: apiregistration.k8s.io/v1, kind: APIService, "
	)
	for _, tt := range []struct{ object, want string }{
		{deployment(two, 2, 2, 2, 2, available), "ready"},
		{deployment("replicas: 0", 0, 0, 0, 0, available), "ready"},
		{deployment(two, 2, 2, 0, 0, ""), "unavailable: 0 of 2 pods ready"},
		{deployment(two, 2, 2, 1, 1, ""), "degraded: 1 of 2 pods ready"},
		{deployment(two, 3, 1, 2, 2, available), "updating: 1 of 2 pods updated, 2 old left"},
		{deployment(two+", paused: true", 2, 0, 2, 2, available), "updating: 0 of 2 pods updated, 2 old left, and its rollout is paused"},
		{deployment(two+", minReadySeconds: 30", 2, 2, 2, 0, ""), "updating: its pods are ready, and must stay so for 30s (minReadySeconds)"},
		{deployment(two, 0, 0, 0, 0, `{type: ReplicaFailure, status: "True", message: over quota}`), "unavailable: 0 of 2 pods ready: over quota"},
		{
			deployment(two, 3, 1, 2, 2, `{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}`),
			"degraded: 1 of 2 pods updated, 2 old left, past its progress deadline (for good)",
		},
		{
			strings.Replace(deployment(two, 2, 2, 2, 2, available), "{generation: 1}", "{generation: 2}", 1),
			"updating: its controller has not seen the change yet",
		},

		{job + "status: {startTime: now, active: 1}", "updating: it has not finished"},
		{job + `status: {conditions: [{type: Complete, status: "True"}]}`, "ready"},
		{job + `status: {conditions: [{type: Failed, status: "True", message: too often}]}`, "unavailable: it failed: too often (for good)"},
		{job + "spec: {suspend: true}", "ready: it is suspended"},
		{"apiVersion: v1, kind: Pod, status: {phase: Failed}", "unavailable: it failed (for good)"},
		{api + "status: {}", "unavailable: it is not available yet"},
		{api + "status: {conditions: [" + available + "]}", "ready"},

		{widget + "spec: {}", "ready"},
		{widget + `status: {conditions: [{type: Ready, status: "False", message: no disk}]}`, "unavailable: no disk"},
		{widget + `status: {conditions: [{type: Stalled, status: "True", message: bad spec}]}`, "unavailable: bad spec (for good)"},
		{widget + `metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}`, "missing: it is being deleted (for good)"},
	} {
		if got := words(health.Of(parseObject(t, tt.object))); got != tt.want {
			t.Errorf("%s:\ngot  %s\nwant %s", tt.object, got, tt.want)
		}
	}
}

func TestWorst(t *testing.T) {
	worsening := []v1alpha1.Health{"ready", "updating", "degraded", "unavailable", "missing"}
	for i, a := range worsening {
		for j, b := range worsening {
			if got := health.Worst(a, b); got != worsening[max(i, j)] {
				t.Errorf("of %s and %s: got %s", a, b, got)
			}
		}
	}
}

func TestCause(t *testing.T) {
	pod := func(name string, year int, status string) string {
		return fmt.Sprintf(`metadata: {name: %s, uid: %[1]s, namespace: ns, creationTimestamp: "%d-01-01T00:00:00Z"}, status: {%s}`, name, year, status)
	}
	container := func(text string) string { return "containerStatuses: [{name: c, image: img, " + text + "}]" }
	event := func(uid string, year int, message string) string {
		return fmt.Sprintf(`involvedObject: {uid: %s}, lastTimestamp: "%d-01-01T00:00:00Z", message: %s`, uid, year, message)
	}
	var (
		noImage = container("state: {waiting: {reason: ImagePullBackOff, message: not found}}")
		running = container("state: {running: {}}")
		ready   = `conditions: [{type: Ready, status: "True"}]`
	)
	type list = []string
	for _, tt := range []struct {
		name         string
		pods, events list
		want         string
	}{
		{"an image", list{pod("a", 2020, noImage)}, nil, "pod a: cannot pull the image img: not found"},
		{"no room", list{pod("a", 2020, `conditions: [{type: PodScheduled, status: "False", message: full}]`)}, nil, "pod a: cannot be scheduled: full"},
		{
			"a crash, without its last words",
			list{pod("a", 2020, container("state: {waiting: {message: back-off}}, lastState: {terminated: {exitCode: 3, reason: Error, message: hunter2}}"))},
			nil, "pod a: container c exited with code 3 (Error); see kubectl -n ns logs a -c c",
		},
		{"a probe", list{pod("a", 2020, running)}, nil, "pod a: container c runs but is not ready"},
		{
			"the pod's latest event",
			list{pod("a", 2020, running)},
			list{event("a", 2022, "new"), event("a", 2021, "old"), event("b", 2023, "unrelated")},
			"pod a: new",
		},
		{"the newest pod", list{pod("a", 2020, noImage), pod("b", 2021, running), pod("c", 2022, "")}, nil, "pod b: container c runs but is not ready"},
		{"the object's own event", list{pod("a", 2020, ready)}, list{event("a", 2022, "past"), event("owner", 2021, "over quota")}, "over quota"},
		{"nothing", list{pod("a", 2020, "phase: Succeeded, message: done")}, nil, ""},
	} {
		pods, events := parse[corev1.Pod](t, tt.pods...), parse[corev1.Event](t, tt.events...)
		for range 2 {
			if got := health.Cause("owner", pods, events); got != tt.want {
				t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
			}
			slices.Reverse(pods)
			slices.Reverse(events)
		}
	}
}

func TestWithoutDownNodes(t *testing.T) {
	daemonSet := parseObject(t, `apiVersion: apps/v1, kind: DaemonSet, metadata: {generation: 2, annotations: {deprecated.daemonset.template.generation: "2"}},
		status: {observedGeneration: 2, desiredNumberScheduled: 2, currentNumberScheduled: 2, numberAvailable: 1}`)
	pod := func(node string, generation int, ready string) string {
		return fmt.Sprintf(`metadata: {labels: {pod-template-generation: "%d"}}, spec: {nodeName: %s}, status: {conditions: [{type: Ready, status: %q}]}`, generation, node, ready)
	}
	const unscheduled = `spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{values: [down]}]}]}}}}`
	for _, tt := range []struct{ name, a, b, want string }{
		{"the rest is ready", pod("up", 2, "True"), pod("down", 1, "False"), "ready: not awaited on nodes that are down: down"},
		{"a pod that waits for the node", pod("up", 2, "True"), unscheduled, "ready: not awaited on nodes that are down: down"},
		{"the rest is not ready", pod("up", 2, "False"), pod("down", 2, "False"), "degraded: as before"},
		{"the rest is old", pod("up", 1, "True"), pod("down", 1, "False"), "degraded: as before; nodes that are down count against its maxUnavailable: down"},
		{"no node is down", pod("up", 2, "True"), pod("up", 2, "False"), "degraded: as before"},
		{"no node is up", pod("down", 2, "False"), pod("down", 2, "False"), "degraded: as before"},
	} {
		before := health.Verdict{Health: v1alpha1.HealthDegraded, Reason: "as before"}
		got, _ := health.WithoutDownNodes(before, daemonSet, parse[corev1.Pod](t, tt.a, tt.b), map[string]bool{"down": true})
		if words(got) != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, words(got), tt.want)
		}
	}
}

func TestNodeDown(t *testing.T) {
	for ready, want := range map[string]bool{"True": false, "False": false, "Unknown": true} {
		node := parse[corev1.Node](t, fmt.Sprintf("status: {conditions: [{type: Ready, status: %q}]}", ready))[0]
		if got := health.NodeDown(&node); got != want {
			t.Errorf("Ready=%s: got %t", ready, got)
		}
	}
}
