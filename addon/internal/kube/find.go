package kube

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fitout-dev/fitout/internal/object"
)

const (
	// inFlight is how many requests one step of the engine sends at a time.
	inFlight = 32
	pageSize = 1000
	// few is the most objects that are read one by one, rather than by a list
	// that may be as large as the cluster.
	few = 8
)

// Each calls f on the items, several at a time, and stops at its first error.
func Each[T any](ctx context.Context, items []T, f func(context.Context, T) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(inFlight)
	for _, item := range items {
		if groupCtx.Err() != nil {
			break
		}
		group.Go(func() error { return f(groupCtx, item) })
	}
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return context.Cause(ctx)
}

// A Reader reads the objects of one resource, as T.
type Reader[T metav1.Object] struct {
	resource Resource
	get      func(ctx context.Context, namespace, name string) (T, error)
	list     func(ctx context.Context, namespace string, options metav1.ListOptions) (runtime.Object, error)
}

// ReadMetadata returns a reader of metadata only.
func (c *Client) ReadMetadata(r Resource) Reader[*metav1.PartialObjectMetadata] {
	return Reader[*metav1.PartialObjectMetadata]{
		resource: r,
		get: func(ctx context.Context, namespace, name string) (*metav1.PartialObjectMetadata, error) {
			return c.Metadata(r, namespace).Get(ctx, name, metav1.GetOptions{})
		},
		list: func(ctx context.Context, namespace string, options metav1.ListOptions) (runtime.Object, error) {
			return c.Metadata(r, namespace).List(ctx, options)
		},
	}
}

// ReadWhole returns a reader of whole objects.
func (c *Client) ReadWhole(r Resource) Reader[*unstructured.Unstructured] {
	return Reader[*unstructured.Unstructured]{
		resource: r,
		get: func(ctx context.Context, namespace, name string) (*unstructured.Unstructured, error) {
			return c.Objects(r, namespace).Get(ctx, name, metav1.GetOptions{})
		},
		list: func(ctx context.Context, namespace string, options metav1.ListOptions) (runtime.Object, error) {
			return c.Objects(r, namespace).List(ctx, options)
		},
	}
}

// List calls visit, a page at a time, on the objects in a namespace ("" for
// all) that match a label selector, until it returns false.
func (r Reader[T]) List(ctx context.Context, namespace, selector string, visit func(T) bool) error {
	enough := errors.New("enough")
	options := metav1.ListOptions{LabelSelector: selector, Limit: pageSize}
	for {
		page, err := r.list(ctx, namespace, options)
		if err != nil {
			return err
		}
		err = meta.EachListItem(page, func(item runtime.Object) error {
			if item, ok := item.(T); ok && !visit(item) {
				return enough
			}
			return nil
		})
		if errors.Is(err, enough) {
			return nil
		}
		list, accessErr := meta.ListAccessor(page)
		if err := errors.Join(err, accessErr); err != nil || list.GetContinue() == "" {
			return err
		}
		options.Continue = list.GetContinue()
	}
}

// Find calls found, one at a time, on each of the objects that exists, in as
// few requests as the user's rights allow. If most of them are likely to match
// a label selector, hint is that selector.
func (r Reader[T]) Find(ctx context.Context, ids []object.ID, hint string, found func(object.ID, T)) error {
	var mu sync.Mutex
	sought := make(map[object.ID]bool, len(ids))
	for _, id := range ids {
		sought[id] = true
	}
	visit := func(item T) bool {
		mu.Lock()
		defer mu.Unlock()
		if id := object.NewID(r.resource.GroupKind(), item.GetNamespace(), item.GetName()); sought[id] {
			delete(sought, id)
			found(id, item)
		}
		return len(sought) > 0
	}
	rest := func() []object.ID { return slices.SortedFunc(maps.Keys(sought), object.ID.Compare) }

	if hint != "" && len(sought) > 1 {
		if err := r.listAround(ctx, rest(), hint, visit); err != nil && !apierrors.IsForbidden(err) {
			return err
		}
	}
	if len(sought) > few {
		if err := r.listAround(ctx, rest(), "", visit); !apierrors.IsForbidden(err) {
			return err
		}
	}
	return Each(ctx, rest(), func(ctx context.Context, id object.ID) error {
		item, err := r.get(ctx, id.Namespace, id.Name)
		if err == nil {
			visit(item)
		}
		return IgnoreNotFound(err)
	})
}

// listAround lists the namespaces of ids: with one request where that is allowed.
func (r Reader[T]) listAround(ctx context.Context, ids []object.ID, selector string, visit func(T) bool) error {
	namespaces := Namespaces(ids)
	if len(namespaces) > 1 {
		if err := r.List(ctx, metav1.NamespaceAll, selector, visit); !apierrors.IsForbidden(err) {
			return IgnoreNotFound(err)
		}
	}
	return Each(ctx, namespaces, func(ctx context.Context, namespace string) error {
		return IgnoreNotFound(r.List(ctx, namespace, selector, visit))
	})
}

// Namespaces returns the distinct namespaces of ids, sorted.
func Namespaces(ids []object.ID) []string {
	namespaces := make([]string, len(ids))
	for i, id := range ids {
		namespaces[i] = id.Namespace
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}

// IgnoreNotFound returns err, unless it says that something does not exist.
func IgnoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
