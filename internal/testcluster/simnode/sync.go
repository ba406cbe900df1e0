package simnode

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

// errWaiting asks for another look at a pod that lacks a ConfigMap or Secret.
// Watching those instead would copy every Secret of every test into this
// process.
var errWaiting = errors.New("waiting for a ConfigMap or Secret")

// expected reports whether a sync's error is part of normal life.
func expected(err error) bool {
	return errors.Is(err, errWaiting) || apierrors.IsConflict(err) || apierrors.IsNotFound(err)
}

func (f *Fleet) sync(ctx context.Context, name cache.ObjectName) error {
	item, exists, err := f.pods.GetByKey(name.String())
	if err != nil || !exists {
		return err
	}
	pod := item.(*corev1.Pod)
	n, ours := f.nodes[pod.Spec.NodeName]
	if !ours {
		return nil
	}
	return n.ifUp(func() error {
		switch {
		case pod.DeletionTimestamp != nil:
			return f.remove(ctx, pod)
		case finished(pod.Status.Phase):
			return nil
		default:
			return f.advance(ctx, n, pod)
		}
	})
}

// advance takes a live pod as far as it can go.
func (f *Fleet) advance(ctx context.Context, n *node, pod *corev1.Pod) error {
	lacks, err := findMissing(ctx, f.client.CoreV1(), pod)
	if err != nil {
		return err
	}
	status, warnings := nextStatus(pod, lacks, metav1.Now())
	status.HostIP, status.HostIPs = n.address, []corev1.HostIP{{IP: n.address}}
	if status.PodIP == "" && hasCondition(&status, corev1.PodReadyToStartContainers) {
		status.PodIP = f.nextAddress()
		status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
	}

	if !equality.Semantic.DeepEqual(status, pod.Status) {
		// Events go first, so that whoever sees the status can find its cause.
		for _, w := range warnings {
			f.warn(ctx, pod, w)
		}
		if err := f.writeStatus(ctx, pod, status); err != nil {
			return err
		}
	}
	if lacks.any() {
		return errWaiting
	}
	return nil
}

// nextAddress returns an address in 198.18.0.0/16, which is set aside for tests
// (RFC 2544). Even a pod on the host's network gets one, because an
// EndpointSlice may not hold its node's loopback address.
func (f *Fleet) nextAddress() string {
	n := f.addresses.Add(1)
	return fmt.Sprintf("198.18.%d.%d", n/256%256, n%256)
}

// remove finishes a deletion. The pod reaches a final phase first, which the
// Job controller may be waiting for before it lifts its finalizer.
func (f *Fleet) remove(ctx context.Context, pod *corev1.Pod) error {
	if !finished(pod.Status.Phase) {
		if err := f.writeStatus(ctx, pod, killedStatus(pod, metav1.Now())); err != nil {
			return err
		}
	}
	return f.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)),
		Preconditions:      metav1.NewUIDPreconditions(string(pod.UID)),
	})
}

func (f *Fleet) writeStatus(ctx context.Context, pod *corev1.Pod, status corev1.PodStatus) error {
	updated := pod.DeepCopy()
	updated.Status = status
	_, err := f.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, updated, metav1.UpdateOptions{FieldManager: fieldManager})
	return err
}

// warn records a Warning event once: its name follows from its content. As with
// a kubelet, an event that cannot be written holds nothing up.
func (f *Fleet) warn(ctx context.Context, pod *corev1.Pod, w warning) {
	now := metav1.Now()
	_, err := f.client.CoreV1().Events(pod.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%s.%.8x", pod.UID, sha256.Sum256([]byte(w.message)))},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID,
		},
		Type:           corev1.EventTypeWarning,
		Reason:         w.reason,
		Message:        w.message,
		Source:         corev1.EventSource{Component: "kubelet", Host: pod.Spec.NodeName},
		Count:          1,
		FirstTimestamp: now,
		LastTimestamp:  now,
	}, metav1.CreateOptions{FieldManager: fieldManager})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		f.log.Error("event dropped", "pod", cache.MetaObjectToName(pod), "reason", w.reason, "err", err)
	}
}
