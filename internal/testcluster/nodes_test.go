package testcluster

import (
	"fmt"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestNodesAreUsableFromTheStart(t *testing.T) {
	t.Parallel()
	nodes, err := shared.client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{
		LabelSelector: "kubernetes.io/os=linux,kubernetes.io/arch=amd64",
	})
	check(t, err)
	var names []string
	for _, node := range nodes.Items {
		names = append(names, node.Labels[corev1.LabelHostname])
		expectNode(t, shared, node.Name, corev1.ConditionTrue)
		eventually(t, func() error {
			_, err := shared.client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(t.Context(), node.Name, metav1.GetOptions{})
			return err
		})
	}
	if want := []string{"node-1", "node-2", "node-3"}; !slices.Equal(names, want) {
		t.Errorf("got the nodes %v, want %v", names, want)
	}
}

func TestDaemonSetServesFromEveryNode(t *testing.T) {
	t.Parallel()
	ns := newNamespace(t, shared)
	ns.createService(t)
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: appLabels}, Spec: podSpec("v1")}
	template.Spec.HostNetwork = true
	_, err := ns.AppsV1().DaemonSets(ns.name).Create(t.Context(), &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Name: "app"},
		Spec:       appsv1.DaemonSetSpec{Selector: &metav1.LabelSelector{MatchLabels: appLabels}, Template: template},
	}, metav1.CreateOptions{})
	check(t, err)

	eventually(t, func() error {
		list, err := ns.DiscoveryV1().EndpointSlices(ns.name).List(t.Context(), metav1.ListOptions{})
		if err != nil {
			return err
		}
		ready := map[string]string{}
		for _, slice := range list.Items {
			for _, endpoint := range slice.Endpoints {
				if *endpoint.Conditions.Ready {
					ready[endpoint.Addresses[0]] = *endpoint.NodeName
				}
			}
		}
		if len(ready) != 3 {
			return fmt.Errorf("the ready endpoints are %v, want three", ready)
		}
		return nil
	})
}

func TestNodeDown(t *testing.T) {
	t.Parallel()
	c := start(t, Options{Nodes: 2})
	ns := newNamespace(t, c)
	createOn := func(node, name string) {
		spec := podSpec("v1")
		spec.NodeName = node
		ns.createPod(t, name, spec)
	}
	for _, name := range []string{"stays", "leaves"} {
		createOn("node-1", name)
		ns.awaitPod(t, name, "Running ready app:running")
	}

	check(t, c.SetNodeDown(t.Context(), "node-1", true))
	expectNode(t, c, "node-1", corev1.ConditionUnknown)
	check(t, ns.podIs(t, "stays", "Running app:running"))
	createOn("node-1", "arrives")
	ns.deletePod(t, "leaves")

	// All nodes share one queue, so by the time that a later pod has come and
	// gone on the other node, those on this one have had their turn.
	createOn("node-2", "marker")
	ns.awaitPod(t, "marker", "Running ready app:running")
	ns.deletePod(t, "marker")
	ns.awaitPod(t, "marker", "gone")
	check(t, ns.podIs(t, "stays", "Running app:running"))
	check(t, ns.podIs(t, "leaves", "Running app:running"))
	check(t, ns.podIs(t, "arrives", "Pending"))

	check(t, c.SetNodeDown(t.Context(), "node-1", false))
	expectNode(t, c, "node-1", corev1.ConditionTrue)
	ns.awaitPod(t, "stays", "Running ready app:running")
	ns.awaitPod(t, "arrives", "Running ready app:running")
	ns.awaitPod(t, "leaves", "gone")

	check(t, errorContains(c.SetNodeDown(t.Context(), "node-3", true), `no simulated node is named "node-3"`))
}

// expectNode checks a node's Ready condition, and that it is tainted if and only
// if it is not ready.
func expectNode(t *testing.T, c *Cluster, name string, ready corev1.ConditionStatus) {
	t.Helper()
	node, err := c.client.CoreV1().Nodes().Get(t.Context(), name, metav1.GetOptions{})
	check(t, err)
	if !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == ready
	}) {
		t.Errorf("%s has the conditions %v, want Ready=%s", name, node.Status.Conditions, ready)
	}
	if tainted := len(node.Spec.Taints) > 0; tainted == (ready == corev1.ConditionTrue) {
		t.Errorf("%s is Ready=%s with the taints %v", name, ready, node.Spec.Taints)
	}
}

func (ns namespace) createService(t *testing.T) {
	t.Helper()
	_, err := ns.CoreV1().Services(ns.name).Create(t.Context(), &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "app"},
		Spec:       corev1.ServiceSpec{Selector: appLabels, Ports: []corev1.ServicePort{{Port: 443}}},
	}, metav1.CreateOptions{})
	check(t, err)
}
