package health

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// PodReady reports whether a pod is ready and staying.
func PodReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// Cause returns why an object is not ready, as its pods and the warning events
// of its namespace tell it, or "". It speaks of the newest pod that has a
// reason, because in a rollout that one has the new template.
func Cause(uid types.UID, pods []corev1.Pod, warnings []corev1.Event) string {
	pods = slices.Clone(pods)
	slices.SortFunc(pods, func(a, b corev1.Pod) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	for i := range pods {
		pod := &pods[i]
		if PodReady(pod) || pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded {
			continue
		}
		if cause := cmp.Or(fromStatus(pod), latest(warnings, pod.UID), runningUnready(pod)); cause != "" {
			return fmt.Sprintf("pod %s: %s", pod.Name, cause)
		}
	}
	return latest(warnings, uid)
}

// pullWrapping matches what the kubelet and containerd put before the reason
// why a pull failed. Nearly every layer names the image again.
var pullWrapping = regexp.MustCompile(`^(?:(?:Back-off pulling image|failed to [a-z ]+) "[^"]*": |ErrImagePull: |rpc error: code = \w+ desc = |[^\s"]+[:@][^\s"]+: )+`)

// fromStatus never quotes a termination message: a program may log a secret.
func fromStatus(pod *corev1.Pod) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return "cannot be scheduled: " + c.Message
		}
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting, ended := c.State.Waiting, cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
		switch {
		case c.Ready:
		case waiting != nil && slices.Contains([]string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"}, waiting.Reason):
			return fmt.Sprintf("cannot pull the image %s: %s", c.Image, pullWrapping.ReplaceAllString(waiting.Message, ""))
		case ended != nil && ended.ExitCode != 0 && c.State.Running == nil:
			return fmt.Sprintf("container %s exited with code %d (%s); see kubectl -n %s logs %s -c %s",
				c.Name, ended.ExitCode, ended.Reason, pod.Namespace, pod.Name, c.Name)
		case waiting != nil && waiting.Message != "":
			return fmt.Sprintf("container %s: %s", c.Name, waiting.Message)
		}
	}
	return pod.Status.Message
}

func runningUnready(pod *corev1.Pod) string {
	for _, c := range pod.Status.ContainerStatuses {
		if c.State.Running != nil && !c.Ready {
			return fmt.Sprintf("container %s runs but is not ready", c.Name)
		}
	}
	return ""
}

// latest returns the message of the newest event about an object, or "".
func latest(events []corev1.Event, uid types.UID) string {
	var (
		message string
		newest  time.Time
	)
	for i := range events {
		e := &events[i]
		at := cmp.Or(e.LastTimestamp.Time, e.EventTime.Time)
		if e.InvolvedObject.UID == uid && !at.Before(newest) {
			message, newest = e.Message, at
		}
	}
	return message
}
