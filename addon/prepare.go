package addon

import (
	"context"
	"reflect"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/fitout-dev/fitout/addon/internal/desired"
	"github.com/fitout-dev/fitout/addon/internal/fields"
	"github.com/fitout-dev/fitout/addon/internal/kube"
	"github.com/fitout-dev/fitout/internal/object"
)

// conflictBackoff outlasts the burst of status writes that a rollout makes.
var conflictBackoff = wait.Backoff{Steps: 12, Duration: 10 * time.Millisecond, Factor: 1.5, Jitter: 0.5}

// body returns the step's object as it is applied.
func (r *run) body(s *step) *unstructured.Unstructured {
	if s.implied {
		return s.Decode()
	}
	return s.Body(r.owner, s.entry.Pin)
}

// prepare returns a copy of live as it must be before applying to it does the
// right thing. Nearly always, that is as it is.
func (r *run) prepare(s *step, live *unstructured.Unstructured) *unstructured.Unstructured {
	prepared := live.DeepCopy()
	fields.Mend(prepared, func(apiVersion string) bool {
		_, err := r.resolve(schema.FromAPIVersionAndKind(apiVersion, s.ID.Kind))
		return err == nil
	})
	if s.adopt {
		fields.Adopt(prepared)
	}
	if s.regain != nil {
		fields.Regain(prepared, s.regain)
	}
	if s.clearWay {
		fields.ClearWay(prepared, s.Decode())
	}
	return prepared
}

// yielded returns the fields that keep their live value.
func (s *step) yielded(live *unstructured.Unstructured) []fields.Path {
	// Merely to stop applying replicas would scale a workload to the default of one.
	scales := s.ID.Group == object.Deployment.Group || s.ID.GroupKind() == object.ReplicationController
	if s.entry.Autoscaled || scales && !s.declaresReplicas() && fields.Owns(live, fields.Replicas) {
		return append(slices.Clip(s.Ignore), fields.Replicas)
	}
	return s.Ignore
}

func (s *step) declaresReplicas() bool {
	return object.Map(s.Decode().Object, "spec")["replicas"] != nil
}

// preview returns what the step's write would make of live, without writing.
func (r *run) preview(ctx context.Context, s *step, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	prepared, body := r.prepare(s, live), r.body(s)
	fields.Yield(body, prepared, s.yielded(prepared))
	if reflect.DeepEqual(prepared, live) {
		return r.client.DryApply(ctx, s.resource, body)
	}
	// The write takes two requests, and a dry run cannot build on another. So the
	// merge happens here, and the server defaults, admits and validates its result.
	types, err := r.schema(ctx, s)
	if err != nil {
		return nil, err
	}
	merged, err := fields.Simulate(types, prepared, body)
	if err != nil {
		return nil, err
	}
	return r.client.Edit(ctx, s.resource, live, merged, metav1.DryRunAll)
}

func (r *run) schema(ctx context.Context, s *step) (managedfields.TypeConverter, error) {
	gv := s.resource.GroupVersion()
	return r.schemas.Get(gv, func() (managedfields.TypeConverter, error) { return r.client.Schema(ctx, gv) })
}

// formerFields returns the fields that the recorded revision declares for the
// step's object, or nil. It stands in for a managedFields entry that was erased.
func (r *run) formerFields(ctx context.Context, s *step) (*fieldpath.Set, error) {
	previous, err := r.previous.Get(struct{}{}, func() (map[object.ID]object.Object, error) {
		stored, err := r.stored(ctx, r.record, r.record.Spec.Revision)
		if err != nil {
			return nil, err
		}
		objects := make(map[object.ID]object.Object)
		for _, o := range stored.objects {
			objects[object.IDOf(o.Unstructured)] = o
		}
		return objects, nil
	})
	former, declared := previous[s.ID]
	if !declared || former.GroupVersionKind().Version != s.Version {
		return nil, err
	}
	types, err := r.schema(ctx, s)
	if err != nil {
		return nil, err
	}
	return fields.Declared(types, former.Unstructured)
}

// isAutoscaled reports whether an autoscaler has the say over replicas that the
// step declares: one of the add-on's, or anyone's in the cluster.
func (r *run) isAutoscaled(ctx context.Context, s *step, live *unstructured.Unstructured) (bool, error) {
	if s.ID.Namespace == "" || !s.declaresReplicas() {
		return false, nil
	}
	if r.set.Autoscaled[s.ID] {
		return true, nil
	}
	targets, err := r.autoscaled.Get(s.ID.Namespace, func() (map[object.ID]bool, error) {
		resource, err := r.kinds.Preferred(object.Autoscaler)
		if err != nil {
			return nil, err
		}
		targets := make(map[object.ID]bool)
		return targets, r.client.ReadWhole(resource).List(ctx, s.ID.Namespace, "", func(u *unstructured.Unstructured) bool {
			id := object.IDOf(u)
			if r.byID[id] == nil && !slices.ContainsFunc(r.removals, func(m *removal) bool { return m.entry.ID == id && !m.forget }) {
				targets[desired.ScaleTarget(u)] = true
			}
			return true
		})
	})
	if apierrors.IsForbidden(err) { // then go by who scaled it last
		return slices.ContainsFunc(live.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool {
			return e.Subresource == "scale" && e.Manager != "kubectl"
		}), nil
	}
	return targets[s.ID], kube.IgnoreNotFound(err)
}
