package addon

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fitout-dev/fitout/addon/internal/health"
	"github.com/fitout-dev/fitout/addon/internal/kube"
	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/object"
)

// maxExplained is how many unready objects have their pods and events read in
// one look. Nobody reads more reasons than that, and each costs requests.
const maxExplained = 20

// await returns when each of the steps' objects is ready or has failed.
func (r *run) await(ctx context.Context, steps []*step) error {
	return r.client.Await(ctx, r.selector(), func() map[kube.Resource][]object.ID { return judged(steps) }, func(ctx context.Context) (bool, error) {
		if err := r.assess(ctx, steps); kube.Outage(err) {
			r.notice("the API server was not available, and the wait goes on")
			return false, nil
		} else if err != nil {
			return false, err
		}
		steps = filter(steps, func(s *step) bool { return !s.verdict.Ready() && !s.verdict.Failed })
		waiting := make([]ObjectStatus, len(steps))
		for i, s := range steps {
			waiting[i] = s.status()
		}
		r.reportWaiting(waiting)
		return len(steps) == 0, nil
	})
}

// unhealthy returns an error for each step that was judged and is not ready.
func unhealthy(steps []*step) error {
	var errs []error
	for _, s := range steps {
		if s.verdict.Health != "" && !s.verdict.Ready() {
			errs = append(errs, errors.New(s.status().String()))
		}
	}
	return join(errs)
}

// health returns the worst verdict so far, or "" unless every step has one.
func (r *run) health() v1alpha1.Health {
	worst := v1alpha1.HealthReady
	for _, s := range r.steps {
		if s.verdict.Health == "" {
			return ""
		}
		worst = health.Worst(worst, s.verdict.Health)
	}
	return worst
}

// judged returns the objects that must be read whole to know their health.
func judged(steps []*step) map[kube.Resource][]object.ID {
	ids := make(map[kube.Resource][]object.ID)
	for _, s := range steps {
		if s.live != nil && s.resource.Kind != "" && health.Judged(s.ID.GroupKind()) {
			ids[s.resource] = append(ids[s.resource], s.ID)
		}
	}
	return ids
}

// An unready is an object that deserves a second look.
type unready struct {
	id      object.ID
	live    *unstructured.Unstructured
	verdict health.Verdict
}

// assess gives each step a verdict. If it fails, they keep their last one.
func (r *run) assess(ctx context.Context, steps []*step) error {
	var (
		mu       sync.Mutex
		verdicts = make(map[object.ID]health.Verdict)
		doubtful []*unready
	)
	sought := judged(steps)
	err := kube.Each(ctx, slices.Collect(maps.Keys(sought)), func(ctx context.Context, resource kube.Resource) error {
		return r.client.ReadWhole(resource).Find(ctx, sought[resource], r.selector(), func(id object.ID, u *unstructured.Unstructured) {
			verdict := health.Of(u)
			mu.Lock()
			defer mu.Unlock()
			if id.GroupKind() == object.Job {
				r.byID[id].jobSeenAt = u.GetResourceVersion()
			}
			if verdicts[id] = verdict; !verdict.Ready() || health.Misplaced(u) {
				doubtful = append(doubtful, &unready{id, u, verdict})
			}
		})
	})
	if err != nil {
		return fmt.Errorf("reading the objects' health: %w", err)
	}
	for _, s := range steps {
		if _, found := verdicts[s.ID]; !found && s.jobSeenAt != "" {
			if verdicts[s.ID], err = r.lastWord(ctx, s); err != nil {
				return err
			}
		}
	}
	if err := r.lookCloser(ctx, doubtful); err != nil {
		return err
	}
	for _, u := range doubtful {
		verdicts[u.id] = u.verdict
	}
	for _, s := range steps {
		verdict, found := verdicts[s.ID]
		switch {
		case found:
			s.verdict = verdict
		case s.ranOnce():
			s.verdict = health.Verdict{Health: v1alpha1.HealthReady}
		case s.unread != nil:
			s.verdict = health.Verdict{Health: v1alpha1.HealthUnavailable, Reason: s.unread.Error()}
		case s.live == nil || health.Judged(s.ID.GroupKind()):
			s.verdict = health.Verdict{Health: v1alpha1.HealthMissing, Reason: "it does not exist", Failed: true}
		case s.live.Terminating:
			s.verdict = health.Verdict{Health: v1alpha1.HealthMissing, Reason: beingDeleted(s.live.Finalizers), Failed: true}
		default:
			s.verdict = health.Verdict{Health: v1alpha1.HealthReady}
		}
	}
	return nil
}

// lastWord judges a Job that went away between two looks, as one with no time
// to live does, by its state when it was deleted.
func (r *run) lastWord(ctx context.Context, s *step) (health.Verdict, error) {
	last, err := r.client.LastState(ctx, s.resource, s.ID, s.jobSeenAt)
	switch {
	case kube.Outage(err):
		return health.Verdict{}, err
	case err != nil:
		return health.Verdict{Health: v1alpha1.HealthMissing, Reason: fmt.Sprint("it deleted itself, and how it ended cannot be read: ", err), Failed: true}, nil
	}
	last.SetDeletionTimestamp(new(metav1.Now()))
	return health.Of(last), nil
}

// lookCloser revises verdicts by what other objects tell. It does without what
// the user may not read: the verdict is then only less helpful.
func (r *run) lookCloser(ctx context.Context, objects []*unready) error {
	slices.SortFunc(objects, func(a, b *unready) int { return a.id.Compare(b.id) })
	explained := objects[:min(len(objects), maxExplained)]
	var (
		warnings kube.Memo[string, []corev1.Event]
		nodes    kube.Memo[struct{}, map[string]bool]
	)
	return kube.Each(ctx, objects, func(ctx context.Context, u *unready) error {
		kind, explain := u.id.GroupKind(), slices.Contains(explained, u) && u.verdict != health.NotObserved
		if kind == object.Claim && r.awaitsConsumer(ctx, u.live) {
			u.verdict = health.Verdict{Health: v1alpha1.HealthReady, Reason: "it is bound when a pod first uses it"}
		}
		if !explain && kind != object.DaemonSet {
			return nil
		}
		pods, _ := r.podsOf(ctx, u.live)
		if kind == object.DaemonSet {
			down, _ := nodes.Get(struct{}{}, func() (map[string]bool, error) { return r.downNodes(ctx) })
			u.verdict, pods = health.WithoutDownNodes(u.verdict, u.live, pods, down)
		}
		if explain && !u.verdict.Ready() && u.id.Namespace != "" {
			events, _ := warnings.Get(u.id.Namespace, func() ([]corev1.Event, error) { return r.warnings(ctx, u.id.Namespace) })
			if cause := health.Cause(u.live.GetUID(), pods, events); !strings.Contains(u.verdict.Reason, cause) {
				u.verdict.Reason += ": " + cause
			}
		}
		return nil
	})
}

// podsOf returns a workload's pods, or none for another kind.
func (r *run) podsOf(ctx context.Context, u *unstructured.Unstructured) ([]corev1.Pod, error) {
	options := metav1.ListOptions{FieldSelector: "metadata.name=" + u.GetName()}
	if u.GroupVersionKind().GroupKind() != object.Pod {
		var selector metav1.LabelSelector
		err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Map(u.Object, "spec", "selector"), &selector)
		if err != nil || object.PodTemplate(u) == nil || selector.Size() == 0 {
			return nil, nil //nolint:nilerr // a selector of another shape selects no pods
		}
		options = metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(&selector)}
	}
	pods, err := r.client.Core.Pods(u.GetNamespace()).List(ctx, options)
	if err != nil {
		return nil, err
	}
	return pods.Items, nil
}

func (r *run) downNodes(ctx context.Context) (map[string]bool, error) {
	nodes, err := r.client.Core.Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	down := make(map[string]bool)
	for i := range nodes.Items {
		down[nodes.Items[i].Name] = health.NodeDown(&nodes.Items[i])
	}
	return down, nil
}

// warnings returns a namespace's events that tell of trouble.
func (r *run) warnings(ctx context.Context, namespace string) ([]corev1.Event, error) {
	events := r.client.Core.Events(namespace)
	warnings, err := events.List(ctx, metav1.ListOptions{FieldSelector: "type=" + corev1.EventTypeWarning})
	claims, claimErr := events.List(ctx, metav1.ListOptions{FieldSelector: "involvedObject.kind=" + object.Claim.Kind}) // of type Normal
	if err := errors.Join(err, claimErr); err != nil {
		return nil, err
	}
	return append(warnings.Items, claims.Items...), nil
}

// awaitsConsumer reports whether a claim is pending by design, until a pod uses it.
func (r *run) awaitsConsumer(ctx context.Context, claim *unstructured.Unstructured) bool {
	class := object.String(claim.Object, "spec", "storageClassName")
	if class == "" || object.String(claim.Object, "status", "phase") != string(corev1.ClaimPending) ||
		claim.GetAnnotations()["volume.kubernetes.io/selected-node"] != "" || claim.GetDeletionTimestamp() != nil {
		return false
	}
	classes := kube.Resource{GroupVersionResource: storagev1.SchemeGroupVersion.WithResource("storageclasses")}
	u, err := r.client.Get(ctx, classes, object.ID{Name: class})
	return err == nil && object.String(u.Object, "volumeBindingMode") == string(storagev1.VolumeBindingWaitForFirstConsumer)
}
