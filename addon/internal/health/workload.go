package health

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/object"
)

// counts are a workload's pods, under one set of names for every kind.
type counts struct {
	wanted, existing, updated, ready, available int64
}

func countsOf(u *unstructured.Unstructured) counts {
	field := func(name string) int64 { return object.Int(u.Object, "status", name) }
	if u.GetKind() == object.DaemonSet.Kind {
		return counts{field("desiredNumberScheduled"), field("currentNumberScheduled"), field("updatedNumberScheduled"), field("numberReady"), field("numberAvailable")}
	}
	c := counts{object.Int(u.Object, "spec", "replicas"), field("replicas"), field("updatedReplicas"), field("readyReplicas"), field("availableReplicas")}
	if u.GetKind() == object.ReplicaSet.Kind {
		c.updated = c.existing
	}
	return c
}

// ofWorkload grades a workload that kstatus does not find current.
func ofWorkload(u *unstructured.Unstructured, result *status.Result) Verdict {
	if object.Int(u.Object, "status", "observedGeneration") != u.GetGeneration() {
		return NotObserved
	}
	c := countsOf(u)
	v := Verdict{Health: v1alpha1.HealthUpdating, Reason: fmt.Sprintf("%d of %d pods ready", c.ready, c.wanted)}
	minReady := object.Int(u.Object, "spec", "minReadySeconds")
	switch {
	case c.ready == 0 && c.wanted > 0:
		v.Health = v1alpha1.HealthUnavailable
	case c.ready >= c.wanted && c.available < c.ready && minReady > 0:
		v.Reason = fmt.Sprintf("its pods are ready, and must stay so for %ds (minReadySeconds)", minReady)
	case c.updated < c.existing:
		v.Reason = fmt.Sprintf("%d of %d pods updated, %d old left", c.updated, c.wanted, c.existing-c.updated)
	case c.ready < c.wanted:
		v.Health = v1alpha1.HealthDegraded
	}
	if failure := condition(u, "ReplicaFailure"); failure["status"] == "True" {
		v.Reason += ": " + object.String(failure, "message")
	}
	if object.Bool(u.Object, "spec", "paused") {
		v.Reason += ", and its rollout is paused"
	}
	if result.Status == status.FailedStatus {
		v.Health, v.Failed = Worst(v.Health, v1alpha1.HealthDegraded), true
		v.Reason += ", past its progress deadline"
	}
	return v
}

func replacedOnDelete(u *unstructured.Unstructured) bool {
	return u.GroupVersionKind().Group == appsv1.GroupName &&
		object.String(u.Object, "spec", "updateStrategy", "type") == string(appsv1.OnDeleteDaemonSetStrategyType)
}

// ofOnDelete grades a workload by its pods' readiness alone, whatever their template.
func ofOnDelete(u *unstructured.Unstructured, result *status.Result) Verdict {
	if c := countsOf(u); object.Int(u.Object, "status", "observedGeneration") == u.GetGeneration() && c.ready >= c.wanted {
		return Verdict{Health: v1alpha1.HealthReady}
	}
	return ofWorkload(u, result)
}

// Misplaced reports whether a DaemonSet has pods on nodes that it does not
// count, as it does once a node is tainted for being down.
func Misplaced(u *unstructured.Unstructured) bool {
	return u.GroupVersionKind().GroupKind() == object.DaemonSet && object.Int(u.Object, "status", "numberMisscheduled") > 0
}

// WithoutDownNodes judges a DaemonSet again, by its pods on the nodes that are
// up, so that one dead node does not hold up every apply. It returns those
// pods, and names the other nodes in the verdict.
func WithoutDownNodes(v Verdict, daemonSet *unstructured.Unstructured, pods []corev1.Pod, down map[string]bool) (Verdict, []corev1.Pod) {
	generation := daemonSet.GetAnnotations()[appsv1.DeprecatedTemplateGeneration]
	var (
		up        []corev1.Pod
		skipped   []string
		good, old int
	)
	for i := range pods {
		pod := &pods[i]
		if down[nodeOf(pod)] {
			skipped = append(skipped, nodeOf(pod))
			continue
		}
		up = append(up, *pod)
		if !replacedOnDelete(daemonSet) && pod.Labels["pod-template-generation"] != generation {
			old++
		} else if PodReady(pod) {
			good++
		}
	}
	slices.Sort(skipped)
	c, n, nodes := countsOf(daemonSet), int64(len(up)), strings.Join(slices.Compact(skipped), ", ")
	switch {
	case len(skipped) == 0 || v == NotObserved || v.Failed:
	case n > 0 && good == len(up) && c.available >= n && c.existing >= c.wanted && n+int64(len(skipped)) >= c.wanted:
		v = Verdict{Health: v1alpha1.HealthReady, Reason: "not awaited on nodes that are down: " + nodes}
	case old > 0 && !v.Ready():
		v.Reason += "; nodes that are down count against its maxUnavailable: " + nodes
	}
	return v, up
}

// nodeOf returns the node that a DaemonSet's pod is on or is meant for.
func nodeOf(pod *corev1.Pod) string {
	if a := pod.Spec.Affinity; pod.Spec.NodeName == "" && a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		for _, term := range a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
			if len(term.MatchFields) == 1 && len(term.MatchFields[0].Values) == 1 {
				return term.MatchFields[0].Values[0]
			}
		}
	}
	return pod.Spec.NodeName
}

// NodeDown reports whether a node has stopped reporting. One that reports
// itself not ready is not down: it may be waiting for this very DaemonSet, as
// every node does for its network plugin.
func NodeDown(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionUnknown
	})
}
