package testcluster

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestPodFollowsItsImageTag(t *testing.T) {
	t.Parallel()
	withInit := func(tag string, restart *corev1.ContainerRestartPolicy) corev1.PodSpec {
		spec := podSpec("v1")
		spec.InitContainers = []corev1.Container{{Name: "init", Image: image(tag), RestartPolicy: restart}}
		return spec
	}
	neverRestarted := podSpec("crash")
	neverRestarted.RestartPolicy = corev1.RestartPolicyNever
	gated := podSpec("v1")
	gated.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: "fitout.dev/gate"}}

	for _, tc := range []struct {
		name          string
		spec          corev1.PodSpec
		want, warning string
	}{
		{"healthy", podSpec("v1"), "Running ready app:running", ""},
		{"missing", podSpec("missing"), "Pending app:ImagePullBackOff", `Failed: Failed to pull image "` + image("missing")},
		{"digest", podSpec("missing@sha256:" + strings.Repeat("0", 64)), "Pending app:ImagePullBackOff", "not found"},
		{"crash", podSpec("crash"), "Running app:CrashLoopBackOff(exit 1)", "BackOff: Back-off restarting failed container app"},
		{"crash-once", neverRestarted, "Failed app:exit 1", ""},
		{"unready", podSpec("unready"), "Running app:running", "Unhealthy: Readiness probe failed"},
		{"gated", gated, "Running app:running", ""},
		{"init", withInit("v1", nil), "Running ready init:exit 0 app:running", ""},
		{"init-crash", withInit("crash", nil), "Pending init:CrashLoopBackOff(exit 1) app:PodInitializing", "container init"},
		{"sidecar", withInit("v1", new(corev1.ContainerRestartPolicyAlways)), "Running ready init:running app:running", ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			ns := newNamespace(t, shared)
			ns.createPod(t, "pod", tc.spec)
			ns.awaitPod(t, "pod", tc.want)
			ns.expectWarning(t, tc.warning)
			ns.deletePod(t, "pod")
			ns.awaitPod(t, "pod", "gone")
		})
	}
}

func TestPodRecoversWithANewImage(t *testing.T) {
	t.Parallel()
	ns := newNamespace(t, shared)
	ns.createPod(t, "pod", podSpec("crash"))
	ns.awaitPod(t, "pod", "Running app:CrashLoopBackOff(exit 1)")
	patch := fmt.Appendf(nil, `{"spec":{"containers":[{"name":"app","image":%q}]}}`, image("v1"))
	_, err := ns.CoreV1().Pods(ns.name).Patch(t.Context(), "pod", types.StrategicMergePatchType, patch, metav1.PatchOptions{})
	check(t, err)
	ns.awaitPod(t, "pod", "Running ready app:running")
}

func TestJob(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		tag     string
		restart corev1.RestartPolicy
		pod     string
		outcome batchv1.JobConditionType
	}{
		{"v1", corev1.RestartPolicyNever, "Succeeded app:exit 0", batchv1.JobComplete},
		{"v1", corev1.RestartPolicyOnFailure, "Succeeded app:exit 0", batchv1.JobComplete},
		{"crash", corev1.RestartPolicyNever, "Failed app:exit 1", batchv1.JobFailed},
		{"crash", corev1.RestartPolicyOnFailure, "Failed app:exit 1", batchv1.JobFailed},
		{"unready", corev1.RestartPolicyNever, "Running app:running", batchv1.JobFailed},
	} {
		t.Run(tc.tag+"-"+string(tc.restart), func(t *testing.T) {
			t.Parallel()
			ns := newNamespace(t, shared)
			spec := podSpec(tc.tag)
			spec.RestartPolicy = tc.restart
			jobs := ns.BatchV1().Jobs(ns.name)
			_, err := jobs.Create(t.Context(), &batchv1.Job{
				ObjectMeta: metav1.ObjectMeta{Name: "job"},
				Spec:       batchv1.JobSpec{BackoffLimit: new(int32(0)), Template: corev1.PodTemplateSpec{Spec: spec}},
			}, metav1.CreateOptions{})
			check(t, err)

			var pod string
			eventually(t, func() error {
				pods, err := ns.CoreV1().Pods(ns.name).List(t.Context(), metav1.ListOptions{})
				if err != nil {
					return err
				}
				if len(pods.Items) != 1 {
					return fmt.Errorf("got %d pods, want one", len(pods.Items))
				}
				pod = pods.Items[0].Name
				return ns.podIs(t, pod, tc.pod)
			})
			if tc.tag == "unready" {
				// Nothing else would end it.
				ns.deletePod(t, pod)
			}
			eventually(t, func() error {
				job, err := jobs.Get(t.Context(), "job", metav1.GetOptions{})
				if err == nil && !slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == tc.outcome }) {
					return fmt.Errorf("the Job's conditions are %v, want %s", job.Status.Conditions, tc.outcome)
				}
				return err
			})
		})
	}
}

func TestPodWaitsForItsConfiguration(t *testing.T) {
	t.Parallel()
	const unmounted, unconfigured = "Pending app:ContainerCreating", "Pending app:CreateContainerConfigError"
	late := corev1.LocalObjectReference{Name: "late"}
	present := corev1.LocalObjectReference{Name: "present"}
	mount := func(source corev1.VolumeSource) corev1.PodSpec {
		spec := podSpec("v1")
		spec.Volumes = []corev1.Volume{{Name: "conf", VolumeSource: source}}
		spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "conf", MountPath: "/conf"}}
		return spec
	}
	env := func(source corev1.EnvVarSource) corev1.PodSpec {
		spec := podSpec("v1")
		spec.Containers[0].Env = []corev1.EnvVar{{Name: "VALUE", ValueFrom: &source}}
		return spec
	}
	envFrom := podSpec("v1")
	envFrom.Containers[0].EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: late}}}

	for _, tc := range []struct {
		name          string
		spec          corev1.PodSpec
		want, warning string
	}{
		{
			"ConfigMap volume", mount(corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: late}}),
			unmounted, `FailedMount: MountVolume.SetUp failed for volume "conf" : configmap "late" not found`,
		},
		{
			"Secret volume", mount(corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "late"}}),
			unmounted, `secret "late" not found`,
		},
		{
			"projected key", mount(corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{{
				ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: present, Items: []corev1.KeyToPath{{Key: "key", Path: "file"}}},
			}}}}),
			unmounted, "configmap references non-existent config key: key",
		},
		{
			"optional volume", mount(corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "late", Optional: new(true)}}),
			"Running ready app:running", "",
		},
		{"envFrom", envFrom, unconfigured, `Failed: Error: configmap "late" not found`},
		{
			"Secret variable", env(corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: late, Key: "key"}}),
			unconfigured, `Error: secret "late" not found`,
		},
		{
			"variable's key", env(corev1.EnvVarSource{ConfigMapKeyRef: &corev1.ConfigMapKeySelector{LocalObjectReference: present, Key: "key"}}),
			unconfigured, "couldn't find key key in ConfigMap",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			ns := newNamespace(t, shared)
			configMaps := ns.CoreV1().ConfigMaps(ns.name)
			existing, err := configMaps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: present.Name}}, metav1.CreateOptions{})
			check(t, err)
			ns.createPod(t, "pod", tc.spec)
			ns.awaitPod(t, "pod", tc.want)
			ns.expectWarning(t, tc.warning)

			meta, data := metav1.ObjectMeta{Name: late.Name}, map[string]string{"key": "value"}
			existing.Data = data
			_, err = configMaps.Update(t.Context(), existing, metav1.UpdateOptions{})
			check(t, err)
			_, err = configMaps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: meta, Data: data}, metav1.CreateOptions{})
			check(t, err)
			_, err = ns.CoreV1().Secrets(ns.name).Create(t.Context(), &corev1.Secret{ObjectMeta: meta, StringData: data}, metav1.CreateOptions{})
			check(t, err)
			ns.awaitPod(t, "pod", "Running ready app:running")
		})
	}
}

var appLabels = map[string]string{"app": "app"}

// image has a port in its host, to be told apart from the tag.
func image(tag string) string { return "registry.invalid:5000/app:" + tag }

func podSpec(tag string) corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: image(tag)}}}
}

func (ns namespace) createPod(t *testing.T, name string, spec corev1.PodSpec) {
	t.Helper()
	_, err := ns.CoreV1().Pods(ns.name).Create(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}, metav1.CreateOptions{})
	check(t, err)
}

func (ns namespace) deletePod(t *testing.T, name string) {
	t.Helper()
	check(t, ns.CoreV1().Pods(ns.name).Delete(t.Context(), name, metav1.DeleteOptions{}))
}

func (ns namespace) awaitPod(t *testing.T, name, want string) {
	t.Helper()
	eventually(t, func() error { return ns.podIs(t, name, want) })
}

// podIs returns nil if the pod's summary is want, or if it is wanted "gone".
func (ns namespace) podIs(t *testing.T, name, want string) error {
	pod, err := ns.CoreV1().Pods(ns.name).Get(t.Context(), name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err) && want == "gone":
		return nil
	case err != nil:
		return err
	case summary(pod.Status) != want:
		return fmt.Errorf("pod %s is %q, want %q", name, summary(pod.Status), want)
	}
	return nil
}

// summary puts a pod's phase, readiness and containers on one line.
func summary(status corev1.PodStatus) string {
	line := string(status.Phase)
	for _, c := range status.Conditions {
		if c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue {
			line += " ready"
		}
	}
	for _, c := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		line += " " + c.Name + ":"
		switch {
		case c.State.Running != nil:
			line += "running"
		case c.State.Terminated != nil:
			line += fmt.Sprintf("exit %d", c.State.Terminated.ExitCode)
		case c.State.Waiting != nil:
			line += c.State.Waiting.Reason
		}
		if last := c.LastTerminationState.Terminated; last != nil {
			line += fmt.Sprintf("(exit %d)", last.ExitCode)
		}
	}
	return line
}

// expectWarning checks that a kubelet's warning, as "reason: message", contains
// want. If want is empty there must be no warning.
func (ns namespace) expectWarning(t *testing.T, want string) {
	t.Helper()
	events, err := ns.CoreV1().Events(ns.name).List(t.Context(), metav1.ListOptions{FieldSelector: "type=Warning,source=kubelet"})
	check(t, err)
	var got string
	for _, event := range events.Items {
		got += event.Reason + ": " + event.Message + "\n"
	}
	if !strings.Contains(got, want) || (want == "" && got != "") {
		t.Errorf("got the warnings %q, want %q", got, want)
	}
}
