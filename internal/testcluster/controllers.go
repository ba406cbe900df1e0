package testcluster

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/internal/testcluster/binaries"
	"github.com/fitout-dev/fitout/internal/testcluster/simnode"
)

// startNodes registers the simulated nodes and runs them until Stop.
func (c *Cluster) startNodes(ctx context.Context, count int) error {
	log, err := os.Create(filepath.Join(c.Dir, "nodes.log"))
	if err != nil {
		return err
	}
	c.onStop(log.Close)
	if c.nodes, err = simnode.Register(ctx, c.client, count, slog.New(slog.NewTextHandler(log, nil))); err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { c.nodes.Run(ctx) })
	c.onStop(func() error {
		cancel()
		running.Wait()
		return nil
	})
	return nil
}

func (c *Cluster) startControllers(ctx context.Context, bin string) error {
	// Both run as the administrator, since a token for each controller slows
	// the start. The rate limits are high because many tests share a cluster.
	common := []string{
		"--kubeconfig=" + kubeconfigFile,
		"--secure-port=0",
		"--leader-elect=false",
		"--kube-api-qps=2000",
		"--kube-api-burst=4000",
	}
	if _, err := c.processes.start(filepath.Join(bin, binaries.Scheduler), common...); err != nil {
		return err
	}
	manager, err := c.processes.start(filepath.Join(bin, binaries.ControllerManager),
		slices.Concat(common, controllerManagerFlags())...)
	if err != nil {
		return err
	}
	return c.processes.await(ctx, manager, c.controllersReady)
}

func controllerManagerFlags() []string {
	flags := []string{
		"--service-account-private-key-file=" + tokenKeyFile,
		"--root-ca-file=" + caCertFile,
		"--cluster-signing-cert-file=" + caCertFile,
		"--cluster-signing-key-file=" + caKeyFile,
		// The default is under /usr, and gets created.
		"--flex-volume-plugin-dir=flexvolume",
		// A node that comes back keeps its NoExecute taint for up to this long.
		"--node-monitor-period=1s",
	}
	for _, controller := range []string{"daemonset", "deployment", "gc", "job", "namespace", "replicaset", "statefulset"} {
		flags = append(flags, fmt.Sprintf("--concurrent-%s-syncs=32", controller))
	}
	return flags
}

// controllersReady checks for what a pod in the default namespace needs from
// the controller-manager.
func (c *Cluster) controllersReady(ctx context.Context) error {
	core := c.client.CoreV1()
	if _, err := core.ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{}); err != nil {
		return err
	}
	if _, err := core.ConfigMaps(metav1.NamespaceDefault).Get(ctx, "kube-root-ca.crt", metav1.GetOptions{}); err != nil {
		return err
	}
	nodes, err := core.Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, node := range nodes.Items {
		if len(node.Spec.Taints) > 0 {
			return fmt.Errorf("%s has the taint %s", node.Name, node.Spec.Taints[0].Key)
		}
	}
	return nil
}
