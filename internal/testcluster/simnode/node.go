package simnode

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/wait"
	coordinationapply "k8s.io/client-go/applyconfigurations/coordination/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"
)

const (
	// fieldManager is the name under which a real kubelet writes.
	fieldManager = "kubelet"

	// A kubelet's defaults.
	heartbeatInterval = 10 * time.Second
	leaseSeconds      = 40

	// The platform is the same on every host, so that a test's node selectors
	// match wherever it runs.
	nodeOS   = "linux"
	nodeArch = "amd64"
)

type node struct {
	client  kubernetes.Interface
	name    string
	address string

	// mu is held for reading during each piece of the kubelet's work, so that
	// none is in flight once the node is down.
	mu   sync.RWMutex
	down bool
}

func newNode(client kubernetes.Interface, number int) *node {
	return &node{
		client:  client,
		name:    fmt.Sprintf("node-%d", number),
		address: fmt.Sprintf("127.1.%d.%d", number/256, number%256),
	}
}

func (n *node) register(ctx context.Context, version string) error {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse("1000"),
		corev1.ResourceMemory:           resource.MustParse("4Ti"),
		corev1.ResourceEphemeralStorage: resource.MustParse("4Ti"),
		corev1.ResourcePods:             resource.MustParse("10000"),
	}
	_, err := n.client.CoreV1().Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.name, Labels: map[string]string{
			corev1.LabelHostname:   n.name,
			corev1.LabelOSStable:   nodeOS,
			corev1.LabelArchStable: nodeArch,
		}},
		Status: corev1.NodeStatus{
			Capacity:    capacity,
			Allocatable: capacity,
			Conditions:  healthyConditions(metav1.Now()),
			Addresses: []corev1.NodeAddress{
				{Type: corev1.NodeInternalIP, Address: n.address},
				{Type: corev1.NodeHostName, Address: n.name},
			},
			NodeInfo: corev1.NodeSystemInfo{
				OperatingSystem:         nodeOS,
				Architecture:            nodeArch,
				KubeletVersion:          version,
				OSImage:                 "simulated",
				ContainerRuntimeVersion: "simulated://1",
			},
		},
	}, metav1.CreateOptions{FieldManager: fieldManager})
	return err
}

// ifUp does a piece of the kubelet's work, unless the node is down.
func (n *node) ifUp(work func() error) error {
	n.mu.RLock()
	defer n.mu.RUnlock()
	if n.down {
		return nil
	}
	return work()
}

func (n *node) heartbeat(ctx context.Context) error {
	lease := coordinationapply.Lease(n.name, corev1.NamespaceNodeLease).WithSpec(coordinationapply.LeaseSpec().
		WithHolderIdentity(n.name).
		WithLeaseDurationSeconds(leaseSeconds).
		WithRenewTime(metav1.NowMicro()))
	leases := n.client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	if _, err := leases.Apply(ctx, lease, metav1.ApplyOptions{FieldManager: fieldManager, Force: true}); err != nil {
		return err
	}
	// The node controller may have given up on us, as after a laptop's sleep.
	return n.setConditions(ctx, healthyConditions(metav1.Now()))
}

// setDown does at once what the node controller would do after its grace
// period, which is most of a minute.
func (n *node) setDown(ctx context.Context, down bool) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.down = down
	if !down {
		return n.heartbeat(ctx)
	}
	if err := n.setConditions(ctx, unknownConditions(metav1.Now())); err != nil {
		return err
	}
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error { return n.markPodsNotReady(ctx) })
}

// setConditions writes the conditions whose status differs, and leaves other
// people's alone.
func (n *node) setConditions(ctx context.Context, conditions []corev1.NodeCondition) error {
	nodes := n.client.CoreV1().Nodes()
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		live, err := nodes.Get(ctx, n.name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		changed := false
		for i, have := range live.Status.Conditions {
			for _, want := range conditions {
				if have.Type == want.Type && have.Status != want.Status {
					live.Status.Conditions[i], changed = want, true
				}
			}
		}
		if changed {
			_, err = nodes.UpdateStatus(ctx, live, metav1.UpdateOptions{FieldManager: fieldManager})
		}
		return err
	})
}

// markPodsNotReady changes only each pod's Ready condition, as the node
// controller does: its containers go on looking ready.
func (n *node) markPodsNotReady(ctx context.Context) error {
	pods, err := n.client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{
		FieldSelector: fields.OneTermEqualSelector(nodeNameField, n.name).String(),
	})
	if err != nil {
		return err
	}
	for _, pod := range pods.Items {
		if !hasCondition(&pod.Status, corev1.PodReady) {
			continue
		}
		setCondition(&pod.Status, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse}, metav1.Now())
		_, err := n.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, &pod, metav1.UpdateOptions{FieldManager: fieldManager})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

// awaitTaint waits until the node is marked unreachable, or is not.
func (n *node) awaitTaint(ctx context.Context, want bool) error {
	return wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		live, err := n.client.CoreV1().Nodes().Get(ctx, n.name, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		return want == slices.ContainsFunc(live.Spec.Taints, func(taint corev1.Taint) bool {
			return taint.Key == corev1.TaintNodeUnreachable
		}), nil
	})
}

func healthyConditions(now metav1.Time) []corev1.NodeCondition {
	conditions := []corev1.NodeCondition{
		{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory"},
		{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure"},
		{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID"},
		{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "the node is simulated"},
	}
	for i := range conditions {
		conditions[i].LastHeartbeatTime, conditions[i].LastTransitionTime = now, now
	}
	return conditions
}

func unknownConditions(now metav1.Time) []corev1.NodeCondition {
	conditions := healthyConditions(now)
	for i := range conditions {
		c := &conditions[i]
		c.Status, c.Reason, c.Message = corev1.ConditionUnknown, "NodeStatusUnknown", "Kubelet stopped posting node status."
	}
	return conditions
}
