// Package simnode simulates Kubernetes nodes. It pulls no image and runs no
// container: it writes to the API what a kubelet would write.
//
// A pod becomes ready at once, a Job's pod succeeds, and a deleted pod goes
// away. A pod that needs a ConfigMap or Secret, or a key of one, waits until it
// exists. An image with the tag [TagMissing], [TagCrash] or [TagUnready] fails
// in that way.
package simnode

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

const (
	workers       = 8
	nodeNameField = "spec.nodeName"
)

// A Fleet is a set of simulated nodes. One informer and one queue serve all.
type Fleet struct {
	client kubernetes.Interface
	log    *slog.Logger
	nodes  map[string]*node

	pods     cache.Store
	informer cache.Controller
	queue    workqueue.TypedRateLimitingInterface[cache.ObjectName]
	// addresses counts the pod addresses handed out.
	addresses atomic.Uint32
}

// Register creates the Nodes node-1 to node-count. The caller must then call
// [Fleet.Run]. Failures that will be retried go to log.
func Register(ctx context.Context, client kubernetes.Interface, count int, log *slog.Logger) (*Fleet, error) {
	version, err := client.Discovery().ServerVersion()
	if err != nil {
		return nil, err
	}
	f := &Fleet{client: client, log: log, nodes: make(map[string]*node, count)}
	for i := 1; i <= count; i++ {
		n := newNode(client, i)
		if err := n.register(ctx, version.GitVersion); err != nil {
			return nil, fmt.Errorf("register %s: %w", n.name, err)
		}
		f.nodes[n.name] = n
	}

	f.queue = workqueue.NewTypedRateLimitingQueue(
		workqueue.NewTypedItemExponentialFailureRateLimiter[cache.ObjectName](10*time.Millisecond, time.Second))
	f.pods, f.informer = cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client.CoreV1().RESTClient(), "pods", metav1.NamespaceAll,
			fields.OneTermNotEqualSelector(nodeNameField, "")),
		ObjectType: &corev1.Pod{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    f.enqueue,
			UpdateFunc: func(_, pod any) { f.enqueue(pod) },
		},
	})
	return f, nil
}

// Run plays the nodes' kubelets until ctx ends.
func (f *Fleet) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { f.informer.RunWithContext(ctx) })
	running.Go(func() { wait.UntilWithContext(ctx, f.heartbeat, heartbeatInterval) })
	for range workers {
		running.Go(func() {
			for f.syncNext(ctx) {
			}
		})
	}
	<-ctx.Done()
	f.queue.ShutDown()
	running.Wait()
}

// SetDown silences a node's kubelet, or revives it. It returns once the node
// controller has tainted or untainted the node to match.
func (f *Fleet) SetDown(ctx context.Context, name string, down bool) error {
	n, ok := f.nodes[name]
	if !ok {
		return fmt.Errorf("no simulated node is named %q", name)
	}
	if err := n.setDown(ctx, down); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	// What happened to the node's pods while it was down has been dropped.
	for _, pod := range f.pods.List() {
		if pod.(*corev1.Pod).Spec.NodeName == name {
			f.enqueue(pod)
		}
	}
	if err := n.awaitTaint(ctx, down); err != nil {
		return fmt.Errorf("%s: wait for the node controller: %w", name, err)
	}
	return nil
}

func (f *Fleet) heartbeat(ctx context.Context) {
	for _, n := range f.nodes {
		if err := n.ifUp(func() error { return n.heartbeat(ctx) }); err != nil && ctx.Err() == nil {
			f.log.Error("heartbeat failed", "node", n.name, "err", err)
		}
	}
}

func (f *Fleet) enqueue(pod any) {
	f.queue.Add(cache.MetaObjectToName(pod.(*corev1.Pod)))
}

// syncNext handles one pod from the queue, and reports whether to go on.
func (f *Fleet) syncNext(ctx context.Context) bool {
	name, shutDown := f.queue.Get()
	if shutDown {
		return false
	}
	defer f.queue.Done(name)

	if err := f.sync(ctx, name); err != nil {
		if !expected(err) && ctx.Err() == nil {
			f.log.Error("sync failed", "pod", name, "err", err)
		}
		f.queue.AddRateLimited(name)
	} else {
		f.queue.Forget(name)
	}
	return true
}
