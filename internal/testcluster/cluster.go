// Package testcluster runs a throw-away Kubernetes cluster on loopback, without
// root, on Linux and macOS.
//
// etcd, kube-apiserver, kube-controller-manager and kube-scheduler are the real
// programs. The nodes are simulated and run no container: package simnode says
// how pods behave on them, and how to make a pod fail.
package testcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/fitout-dev/fitout/internal/testcluster/binaries"
	"github.com/fitout-dev/fitout/internal/testcluster/simnode"
)

// startTimeout bounds start-up, not counting installs. It is generous because
// many clusters may be starting on one small machine.
const startTimeout = 3 * time.Minute

// Options configure a cluster. The zero value is a whole cluster of three nodes.
type Options struct {
	// Dir holds the keys, data and logs, and outlives the cluster. A cluster
	// starts empty whatever ran there before. The default is a temporary
	// folder that Stop removes.
	Dir string
	// Nodes is the number of simulated nodes, named node-1 to node-N. The
	// default is 3.
	Nodes int
	// APIOnly leaves out the controller-manager, the scheduler and the nodes.
	// Nothing then collects garbage or finishes the deletion of a namespace.
	APIOnly bool
	// Log is told of installs, which can take minutes. It may be nil.
	Log io.Writer
}

// A Cluster is a running cluster. Its methods are safe for concurrent use.
type Cluster struct {
	// Config connects as an administrator, with no client-side rate limit.
	Config *rest.Config
	// Kubeconfig is the path of a file with the same credentials.
	Kubeconfig string
	// Dir holds each program's log, as NAME.log.
	Dir string

	client    kubernetes.Interface
	processes *processGroup
	nodes     *simnode.Fleet

	cleanups []func() error
	stopOnce sync.Once
	stopErr  error
}

// Start starts a cluster and returns when it is ready for use. The context
// bounds only the start: the cluster runs until Stop, or until this process
// ends in any way.
//
// The working directory must be inside the repository, whose hack folder pins
// the programs.
func Start(ctx context.Context, opts Options) (*Cluster, error) {
	c := &Cluster{}
	if err := c.start(ctx, opts, freePort); err != nil {
		return nil, errors.Join(fmt.Errorf("start test cluster: %w", err), c.Stop())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, opts Options, pickPort func() (int, error)) error {
	if opts.Nodes < 0 {
		return fmt.Errorf("cannot have %d nodes", opts.Nodes)
	}
	etcd, bin, err := install(ctx, opts.Log)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()

	if err := c.claimDir(opts.Dir); err != nil {
		return err
	}
	if c.processes, err = newProcessGroup(c.Dir); err != nil {
		return err
	}
	c.onStop(c.processes.kill)

	if err := c.startEtcd(ctx, etcd); err != nil {
		return err
	}
	if err := c.startAPIServer(ctx, bin, pickPort); err != nil {
		return err
	}
	if opts.APIOnly {
		return nil
	}
	if err := c.startNodes(ctx, cmp.Or(opts.Nodes, 3)); err != nil {
		return err
	}
	return c.startControllers(ctx, bin)
}

// claimDir sets c.Dir, and keeps other clusters out of it until Stop.
func (c *Cluster) claimDir(dir string) (err error) {
	if dir == "" {
		if dir, err = os.MkdirTemp("", "fitout-cluster-"); err != nil {
			return err
		}
		c.onStop(func() error { return os.RemoveAll(dir) })
	}
	if c.Dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(c.Dir, "lock"))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return err
	case !locked:
		return fmt.Errorf("another cluster is running in %s", c.Dir)
	}
	c.onStop(lock.Unlock)
	return nil
}

func (c *Cluster) onStop(cleanup func() error) {
	c.cleanups = append(c.cleanups, cleanup)
}

// Stop ends the cluster and waits until its processes are gone. It reports any
// program that had ended by itself. Further calls return the same result.
func (c *Cluster) Stop() error {
	c.stopOnce.Do(func() {
		for _, cleanup := range slices.Backward(c.cleanups) {
			c.stopErr = errors.Join(c.stopErr, cleanup())
		}
	})
	return c.stopErr
}

// SetNodeDown cuts a node off, or brings it back. When it returns, a node that
// is down is Ready=Unknown and tainted, its pods are not ready, and none of them
// will start, finish or go away. A node that is back is ready and untainted, and
// its pods catch up soon after.
func (c *Cluster) SetNodeDown(ctx context.Context, name string, down bool) error {
	if c.nodes == nil {
		return errors.New("an APIOnly cluster has no nodes")
	}
	return c.nodes.SetDown(ctx, name, down)
}

// Command returns a command, such as fitout or kubectl, that sees this cluster
// and no other. It has a home folder of its own, so it neither reads the user's
// settings nor fills the user's caches.
func (c *Cluster) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	home := filepath.Join(c.Dir, "home")
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "KUBE") || strings.HasPrefix(variable, "XDG_")
	})
	cmd.Env = append(cmd.Env, "KUBECONFIG="+c.Kubeconfig, "HOME="+home)
	return cmd
}

// Install fetches or builds what Start needs, so that the wait need not count
// against a test's timeout. log may be nil.
func Install(ctx context.Context, log io.Writer) error {
	_, _, err := install(ctx, log)
	return err
}

func install(ctx context.Context, log io.Writer) (etcd, bin string, err error) {
	if etcd, err = binaries.Etcd(ctx, orDiscard(log)); err != nil {
		return "", "", err
	}
	bin, err = binaries.ControlPlane(ctx, orDiscard(log))
	return etcd, bin, err
}

// Kubectl returns the path of a kubectl, which it installs on first use. log
// may be nil.
func Kubectl(ctx context.Context, log io.Writer) (string, error) {
	return binaries.Kubectl(ctx, orDiscard(log))
}

func orDiscard(log io.Writer) io.Writer {
	if log == nil {
		return io.Discard
	}
	return log
}
