package simnode

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Image tags that ask for a fault, as in "registry.invalid/app:crash".
const (
	// TagMissing cannot be pulled: ErrImagePull, then ImagePullBackOff.
	TagMissing = "missing"
	// TagCrash exits with code 1: CrashLoopBackOff, or a failed pod if that
	// belongs to a Job or is never restarted.
	TagCrash = "crash"
	// TagUnready runs for ever and is never ready.
	TagUnready = "unready"
)

const (
	reasonErrImagePull     = "ErrImagePull"
	reasonImagePullBackOff = "ImagePullBackOff"
)

// A warning is the content of a Warning event about a pod.
type warning struct {
	reason, message string
}

// A step works out one pod's next status. It reads no clock and no API.
type step struct {
	pod      *corev1.Pod
	lacks    missing
	now      metav1.Time
	warnings []warning
}

func (s *step) warnf(reason, format string, args ...any) {
	s.warnings = append(s.warnings, warning{reason, fmt.Sprintf(format, args...)})
}

// run returns the status of a container whose turn has come. If all is well, a
// task exits at once and any other container keeps running.
func (s *step) run(container corev1.Container, task bool) corev1.ContainerStatus {
	previous := previousStatus(s.pod, container)
	if created(previous) {
		return previous
	}
	tag := imageTag(container.Image)
	if tag == TagMissing {
		return s.failPull(container, previous)
	}
	if fault := s.lacks.env[container.Name]; fault != "" {
		s.warnf("Failed", "Error: %s", fault)
		return waiting(container, "CreateContainerConfigError", fault)
	}

	status := corev1.ContainerStatus{
		Name:        container.Name,
		Image:       container.Image,
		ContainerID: fmt.Sprintf("simulated://%s/%s", s.pod.UID, container.Name),
		Started:     new(false),
	}
	switch {
	case tag == TagCrash && (ownedByJob(s.pod) || s.pod.Spec.RestartPolicy == corev1.RestartPolicyNever):
		status.State = exited(1, s.now, s.now)
	case tag == TagCrash:
		// The name and UID are in the form that a kubelet's messages have.
		pod := fmt.Sprintf("%s_%s(%s)", s.pod.Name, s.pod.Namespace, s.pod.UID)
		s.warnf("BackOff", "Back-off restarting failed container %s in pod %s", container.Name, pod)
		status.State.Waiting = &corev1.ContainerStateWaiting{
			Reason:  "CrashLoopBackOff",
			Message: fmt.Sprintf("back-off 10s restarting failed container=%s pod=%s", container.Name, pod),
		}
		status.LastTerminationState, status.RestartCount = exited(1, s.now, s.now), 1
	case task && tag != TagUnready:
		status.State = exited(0, s.now, s.now)
	default:
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: s.now}
		status.Started, status.Ready = new(true), tag != TagUnready
		if !status.Ready && !task {
			s.warnf("Unhealthy", "Readiness probe failed: simulated for the image tag %q", TagUnready)
		}
	}
	return status
}

// failPull fails once and then backs off for good. A kubelet goes back and forth
// between the two, which would give tests nothing steady to wait for.
func (s *step) failPull(container corev1.Container, previous corev1.ContainerStatus) corev1.ContainerStatus {
	cause := fmt.Sprintf("rpc error: code = NotFound desc = failed to pull and unpack image %[1]q: "+
		"failed to resolve reference %[1]q: %[1]s: not found", container.Image)
	if w := previous.State.Waiting; w != nil && (w.Reason == reasonErrImagePull || w.Reason == reasonImagePullBackOff) {
		s.warnf("Failed", "Error: %s", reasonImagePullBackOff)
		return waiting(container, reasonImagePullBackOff,
			fmt.Sprintf("Back-off pulling image %q: %s: %s", container.Image, reasonErrImagePull, cause))
	}
	s.warnf("Failed", "Failed to pull image %q: %s", container.Image, cause)
	s.warnf("Failed", "Error: %s", reasonErrImagePull)
	return waiting(container, reasonErrImagePull, cause)
}

// previousStatus returns what was last reported for a container. A container
// whose image has been changed starts afresh.
func previousStatus(pod *corev1.Pod, container corev1.Container) corev1.ContainerStatus {
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if status.Name == container.Name && status.Image == container.Image {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

func created(status corev1.ContainerStatus) bool { return status.ContainerID != "" }

func waiting(container corev1.Container, reason, message string) corev1.ContainerStatus {
	return corev1.ContainerStatus{
		Name:    container.Name,
		Image:   container.Image,
		Started: new(false),
		State:   corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}},
	}
}

func exited(code int32, started, finished metav1.Time) corev1.ContainerState {
	reason := "Error"
	if code == 0 {
		reason = "Completed"
	}
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		ExitCode: code, Reason: reason, StartedAt: started, FinishedAt: finished,
	}}
}

func ownedByJob(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	return owner != nil && owner.Kind == "Job" && pod.Spec.RestartPolicy != corev1.RestartPolicyAlways
}

// imageTag returns the tag of a reference such as host:5000/name:tag@digest.
func imageTag(image string) string {
	image, _, _ = strings.Cut(image, "@")
	_, tag, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
	return tag
}
