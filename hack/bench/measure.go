package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"k8s.io/client-go/discovery"

	"github.com/fitout-dev/fitout/internal/testcluster"
)

// A tool is a program that applies a file of objects.
type tool struct {
	name, path string
	// apply returns the arguments. name is for a tool that names what it applies.
	apply func(file, name string) []string
}

// A scenario is one of the timed applies. They run in this order.
type scenario int

const (
	firstApply scenario = iota
	noChange
	oneChange
	scenarioCount
)

var scenarios = [scenarioCount]struct {
	name     string
	revision string
	// target is the most of kubectl's time that fitout may take.
	target float64
}{
	firstApply: {"first apply", "1", 0.5},
	noChange:   {"no change", "1", 0.15},
	oneChange:  {"one change", "2", 0.2},
}

// A result is what one tool did on one fresh cluster.
type result struct {
	wall [scenarioCount]time.Duration
	// peakRSS is the largest of the scenarios', in bytes.
	peakRSS int64
	// traffic is that of an apply with no change.
	traffic       traffic
	serverVersion string
}

func measure(ctx context.Context, t tool, w workload, controllers bool) (r result, err error) {
	cluster, err := testcluster.Start(ctx, testcluster.Options{APIOnly: !controllers, Log: os.Stderr})
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	if r.serverVersion, err = serverVersion(cluster); err != nil {
		return r, err
	}
	if err := w.createNamespaces(ctx, cluster.Config); err != nil {
		return r, err
	}
	if err := t.warmUp(ctx, cluster); err != nil {
		return r, err
	}

	file := filepath.Join(cluster.Dir, "bench.yaml")
	args := t.apply(file, "bench")
	for i, s := range scenarios {
		if err := w.write(file, s.revision); err != nil {
			return r, err
		}
		wall, rss, err := t.run(ctx, cluster, args...)
		if err == nil {
			err = w.verify(ctx, cluster.Config, s.revision)
		}
		if err == nil && controllers {
			err = awaitRollouts(ctx, cluster.Config)
		}
		if err != nil {
			return r, fmt.Errorf("%s: %w", s.name, err)
		}
		r.wall[i], r.peakRSS = wall, max(r.peakRSS, rss)
	}

	// The proxy would slow a timed run, so the counting gets a run of its own.
	r.traffic, err = countTraffic(cluster, func(kubeconfig string) error {
		_, _, err := t.run(ctx, cluster, append(args, "--kubeconfig", kubeconfig)...)
		return err
	})
	return r, err
}

// warmUp applies one unrelated object, which fills the tool's discovery cache
// and lets fitout install its CRD.
func (t tool) warmUp(ctx context.Context, cluster *testcluster.Cluster) error {
	const object = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "warm-up", "namespace": "default"}}`
	file := filepath.Join(cluster.Dir, "warm-up.yaml")
	if err := os.WriteFile(file, []byte(object), 0o600); err != nil {
		return err
	}
	if _, _, err := t.run(ctx, cluster, t.apply(file, "warm-up")...); err != nil {
		return fmt.Errorf("warm up: %w", err)
	}
	// For up to five seconds after a CRD is established, the API server holds
	// each create of its kind for two. It shows no sign of when that is over.
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(5 * time.Second):
		return nil
	}
}

// run returns the tool's wall time, and its peak resident memory in bytes.
func (t tool) run(ctx context.Context, cluster *testcluster.Cluster, args ...string) (time.Duration, int64, error) {
	var stderr bytes.Buffer
	cmd := cluster.Command(ctx, t.path, args...)
	cmd.Stderr = &stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		const tail = 2000
		return 0, 0, fmt.Errorf("%w\n%s", err, stderr.Bytes()[max(0, stderr.Len()-tail):])
	}
	return time.Since(start), maxRSS(cmd.ProcessState.SysUsage().(*syscall.Rusage)), nil
}

// maxRSS is in bytes. Linux counts in KiB, and macOS in bytes.
func maxRSS(usage *syscall.Rusage) int64 {
	if runtime.GOOS == "darwin" {
		return usage.Maxrss
	}
	return usage.Maxrss << 10
}

// maybeInherited reports whether a child's peak memory may really be ours. On
// Linux it starts from the parent's, so only a higher figure is surely the
// child's own. A lower one is still an upper bound.
func maybeInherited(rss int64) bool {
	var self syscall.Rusage
	return syscall.Getrusage(syscall.RUSAGE_SELF, &self) != nil || rss <= maxRSS(&self)
}

func serverVersion(cluster *testcluster.Cluster) (string, error) {
	client, err := discovery.NewDiscoveryClientForConfig(cluster.Config)
	if err != nil {
		return "", err
	}
	version, err := client.ServerVersion()
	if err != nil {
		return "", err
	}
	return version.GitVersion, nil
}
