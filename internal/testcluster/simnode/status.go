package simnode

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// nextStatus returns what a kubelet would report for the pod, but for addresses,
// and the events that explain it. Once a pod has settled, the result equals its
// status.
func nextStatus(pod *corev1.Pod, lacks missing, now metav1.Time) (corev1.PodStatus, []warning) {
	s := &step{pod: pod, lacks: lacks, now: now}
	status := *pod.Status.DeepCopy()
	status.ObservedGeneration = pod.Generation
	if status.StartTime == nil {
		status.StartTime = &now
	}

	for _, message := range lacks.mounts {
		s.warnf("FailedMount", "%s", message)
	}
	mounted := len(lacks.mounts) == 0
	initialized := s.runContainers(&status, mounted)
	status.Phase = phase(&status)
	if finished(status.Phase) {
		killContainers(&status, now)
	}

	setCondition(&status, condition(corev1.PodReadyToStartContainers, mounted, "", ""), now)
	setCondition(&status, condition(corev1.PodInitialized, initialized, "ContainersNotInitialized", ""), now)
	setReadiness(pod, &status, now)
	return status, s.warnings
}

// killedStatus returns the last status of a pod that is being deleted.
func killedStatus(pod *corev1.Pod, now metav1.Time) corev1.PodStatus {
	status := *pod.Status.DeepCopy()
	status.Phase = corev1.PodFailed
	killContainers(&status, now)
	setReadiness(pod, &status, now)
	return status
}

// runContainers runs the init containers in order and then the others, as far
// as it gets. It reports whether the init containers are through.
func (s *step) runContainers(status *corev1.PodStatus, mounted bool) bool {
	spec := &s.pod.Spec
	heldUp := "ContainerCreating"
	if len(spec.InitContainers) > 0 {
		heldUp = "PodInitializing"
	}
	proceed := mounted
	run := func(container corev1.Container, task bool) corev1.ContainerStatus {
		if !proceed {
			return waiting(container, heldUp, "")
		}
		return s.run(container, task)
	}

	status.InitContainerStatuses, status.ContainerStatuses = nil, nil
	for _, container := range spec.InitContainers {
		result := run(container, !isSidecar(container))
		if isSidecar(container) {
			proceed = result.State.Running != nil
		} else {
			proceed = succeeded(result)
			result.Ready = proceed
		}
		status.InitContainerStatuses = append(status.InitContainerStatuses, result)
	}
	for _, container := range spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, run(container, ownedByJob(s.pod)))
	}
	return proceed || len(spec.InitContainers) == 0
}

func phase(status *corev1.PodStatus) corev1.PodPhase {
	containers := status.ContainerStatuses
	switch {
	case slices.ContainsFunc(status.InitContainerStatuses, failed):
		return corev1.PodFailed
	case slices.ContainsFunc(containers, func(c corev1.ContainerStatus) bool { return !created(c) }):
		return corev1.PodPending
	case slices.ContainsFunc(containers, func(c corev1.ContainerStatus) bool { return c.State.Terminated == nil }):
		return corev1.PodRunning
	case slices.ContainsFunc(containers, failed):
		return corev1.PodFailed
	default:
		return corev1.PodSucceeded
	}
}

// killContainers ends what still runs, as SIGTERM would.
func killContainers(status *corev1.PodStatus, now metav1.Time) {
	const exitOnSIGTERM = 128 + 15
	for _, containers := range [][]corev1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for i := range containers {
			if c := &containers[i]; c.State.Running != nil {
				c.State, c.Ready, c.Started = exited(exitOnSIGTERM, c.State.Running.StartedAt, now), false, new(false)
			}
		}
	}
}

// setReadiness derives the conditions ContainersReady and Ready.
func setReadiness(pod *corev1.Pod, status *corev1.PodStatus, now metav1.Time) {
	var unready []string
	for _, container := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		if !container.Ready {
			unready = append(unready, container.Name)
		}
	}
	ready := condition(corev1.ContainersReady, len(unready) == 0,
		"ContainersNotReady", fmt.Sprintf("containers with unready status: %v", unready))
	switch status.Phase {
	case corev1.PodSucceeded:
		ready = condition(corev1.ContainersReady, false, "PodCompleted", "")
	case corev1.PodFailed:
		ready = condition(corev1.ContainersReady, false, "PodFailed", "")
	}
	setCondition(status, ready, now)

	ready.Type = corev1.PodReady
	for _, gate := range pod.Spec.ReadinessGates {
		if ready.Status == corev1.ConditionTrue {
			ready = condition(corev1.PodReady, hasCondition(status, gate.ConditionType),
				"ReadinessGatesNotReady", fmt.Sprintf("the status of pod readiness gate %q is not \"True\"", gate.ConditionType))
		}
	}
	setCondition(status, ready, now)
}

// condition returns a condition that gives its reason only if it does not hold.
func condition(name corev1.PodConditionType, holds bool, reason, message string) corev1.PodCondition {
	if holds {
		return corev1.PodCondition{Type: name, Status: corev1.ConditionTrue}
	}
	return corev1.PodCondition{Type: name, Status: corev1.ConditionFalse, Reason: reason, Message: message}
}

// setCondition keeps the time of transition unless the status changes, since
// minReadySeconds counts from it.
func setCondition(status *corev1.PodStatus, c corev1.PodCondition, now metav1.Time) {
	c.LastTransitionTime = now
	for i, old := range status.Conditions {
		if old.Type == c.Type {
			if old.Status == c.Status {
				c.LastTransitionTime = old.LastTransitionTime
			}
			status.Conditions[i] = c
			return
		}
	}
	status.Conditions = append(status.Conditions, c)
}

func hasCondition(status *corev1.PodStatus, name corev1.PodConditionType) bool {
	return slices.ContainsFunc(status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == name && c.Status == corev1.ConditionTrue
	})
}

func finished(phase corev1.PodPhase) bool {
	return phase == corev1.PodSucceeded || phase == corev1.PodFailed
}

func succeeded(c corev1.ContainerStatus) bool {
	return c.State.Terminated != nil && c.State.Terminated.ExitCode == 0
}

func failed(c corev1.ContainerStatus) bool {
	return c.State.Terminated != nil && c.State.Terminated.ExitCode != 0
}

func isSidecar(init corev1.Container) bool {
	return init.RestartPolicy != nil && *init.RestartPolicy == corev1.ContainerRestartPolicyAlways
}
