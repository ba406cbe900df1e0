package addon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fitout-dev/fitout/addon/internal/desired"
	"github.com/fitout-dev/fitout/addon/internal/kube"
	"github.com/fitout-dev/fitout/addon/internal/record"
	"github.com/fitout-dev/fitout/internal/object"
)

// A target is the state that a run converges on. Apply, Rollback and Delete
// differ only in where they get theirs.
type target struct {
	objects       []object.Object // the run's own copies
	namespace     string
	ignore        []desired.Ignore
	owner, source string
	rollbackTo    int64
	deleting      bool
}

// A targeter makes a run's target, given the add-on's record.
type targeter func(context.Context, *record.Record) (*target, error)

// declare returns the target that a caller describes.
func declare(ctx context.Context, a Addon) (*target, error) {
	t := &target{
		objects:   make([]object.Object, len(a.Objects)),
		namespace: cmp.Or(a.Namespace, "default"),
		owner:     a.Owner,
		source:    a.Source,
	}
	if err := checkName("the namespace", t.namespace); err != nil {
		return nil, err
	}
	for _, ignore := range a.Ignore {
		t.ignore = append(t.ignore, desired.Ignore(ignore))
	}
	indexes := make([]int, len(a.Objects))
	for i := range indexes {
		indexes[i] = i
		if i < len(a.Origins) {
			t.objects[i].Origin = a.Origins[i]
		}
	}
	return t, kube.Each(ctx, indexes, func(_ context.Context, i int) (err error) {
		if t.objects[i].Unstructured, err = copyOf(a.Objects[i]); err != nil {
			return fmt.Errorf("object %d of %s: %w", i, a.Name, err)
		}
		return nil
	})
}

// copyOf goes through JSON, which unlike a deep copy accepts the ints and
// []strings that people put in unstructured objects.
func copyOf(o runtime.Object) (*unstructured.Unstructured, error) {
	raw, err := json.Marshal(o)
	if err != nil {
		return nil, err
	}
	u, err := decode(raw)
	switch {
	case err != nil:
		return nil, err
	case u.Object == nil:
		return nil, errors.New("it is nil")
	case u.GetKind() != "":
		return u, nil
	}
	kinds, _, err := scheme.Scheme.ObjectKinds(o)
	if err != nil {
		return nil, fmt.Errorf("a %T needs its apiVersion and kind set", o)
	}
	u.SetGroupVersionKind(kinds[0])
	return u, nil
}

func decode(raw []byte) (*unstructured.Unstructured, error) {
	u := &unstructured.Unstructured{}
	return u, kjson.Unmarshal(raw, &u.Object)
}

// stored returns a recorded revision as a target.
func (e *Engine) stored(ctx context.Context, r *record.Record, number int64) (*target, error) {
	content, err := e.store.Content(ctx, r, number)
	if err != nil {
		return nil, err
	}
	t := &target{namespace: "default", ignore: content.Ignore, owner: r.Spec.Owner, source: r.Spec.Source}
	for _, raw := range content.Objects {
		u, err := decode(raw)
		if err != nil {
			return nil, fmt.Errorf("revision %d of %s holds something that is not an object", number, r.Name)
		}
		t.objects = append(t.objects, object.Object{Unstructured: u})
	}
	return t, nil
}

// keepCRDs gives t the CRDs of current, in place of its own of the same name.
func (t *target) keepCRDs(current *target) {
	for _, crd := range current.objects {
		if id := object.IDOf(crd.Unstructured); id.GroupKind() == object.CRD {
			t.objects = slices.DeleteFunc(t.objects, func(o object.Object) bool { return object.IDOf(o.Unstructured) == id })
			t.objects = append(t.objects, crd)
		}
	}
}
