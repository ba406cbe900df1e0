package kube

import (
	"context"
	"errors"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/fitout-dev/fitout/internal/object"
)

const (
	// recheck is the longest time between two looks. It covers what no watch
	// announces: pods' troubles, a broken watch, a user who may not watch.
	recheck = 2 * time.Second
	// settle gathers a burst of changes into one look.
	settle = 25 * time.Millisecond
	// replay bounds the reading of past events.
	replay = 10 * time.Second
)

// Await calls done until it returns true or fails: at once, and again whenever
// one of the watched objects that match the label selector changes. watched is
// called only if the first look is not enough.
func (c *Client) Await(ctx context.Context, selector string, watched func() map[Resource][]object.ID, done func(context.Context) (bool, error)) error {
	ctx, cancel := context.WithCancel(ctx)
	var watchers sync.WaitGroup
	defer watchers.Wait()
	defer cancel()

	changed := make(chan struct{}, 1)
	for first := true; ; first = false {
		start := time.Now()
		if finished, err := done(ctx); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if finished || err != nil {
			return err
		}
		if first {
			for r, ids := range watched() {
				namespace := metav1.NamespaceAll
				if namespaces := Namespaces(ids); len(namespaces) == 1 {
					namespace = namespaces[0]
				}
				watchers.Go(func() { c.signalChanges(ctx, r, namespace, selector, changed) })
			}
		}
		// Resting as long as the look took leaves a busy server half its time.
		if err := Pause(ctx, max(settle, time.Since(start))); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-changed:
		case <-time.After(recheck):
		}
	}
}

// signalChanges signals once the watch is open, for what happened before, and
// then at each event. A watch that fails only makes the wait coarser.
func (c *Client) signalChanges(ctx context.Context, r Resource, namespace, selector string, changed chan<- struct{}) {
	events, err := c.Metadata(r, namespace).Watch(ctx, metav1.ListOptions{LabelSelector: selector, ResourceVersion: "0"})
	if err != nil {
		return
	}
	defer events.Stop()
	for open := true; open; _, open = <-events.ResultChan() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
}

// LastState returns a deleted object as it was at the end, from the server's
// history since the given version. That reaches back a minute or more.
func (c *Client) LastState(ctx context.Context, r Resource, id object.ID, since string) (*unstructured.Unstructured, error) {
	ctx, cancel := context.WithTimeout(ctx, replay)
	defer cancel()
	history, err := c.Objects(r, id.Namespace).Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + id.Name, ResourceVersion: since})
	if err != nil {
		return nil, err
	}
	defer history.Stop()
	for event := range history.ResultChan() {
		if last, ok := event.Object.(*unstructured.Unstructured); ok && event.Type == watch.Deleted {
			return last, nil
		}
	}
	return nil, errors.New("the server's history does not reach back that far")
}

// Pause waits for d, or returns why ctx ended.
func Pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
