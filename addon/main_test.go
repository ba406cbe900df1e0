package addon_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"

	"github.com/fitout-dev/fitout/internal/testcluster"
)

// cluster is shared by the tests, each of which has a namespace, a state
// namespace and an API group to itself. Those that disturb the whole cluster
// do not call t.Parallel, and so run alone.
var cluster *testcluster.Cluster

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) (err error) {
	klog.SetLogger(logr.Discard())
	// The tests mostly wait, so more of them fit than there are cores.
	if err := flag.Set("test.parallel", "8"); err != nil {
		return err
	}
	if cluster, err = testcluster.Start(context.Background(), testcluster.Options{Log: os.Stderr}); err != nil {
		return err
	}
	// The examples connect as a user's program would.
	if err := os.Setenv("KUBECONFIG", cluster.Kubeconfig); err != nil {
		return err
	}
	m.Run() // its result becomes the exit code
	return cluster.Stop()
}

// ownCluster starts a parallel test that has an API server to itself.
func ownCluster(t *testing.T) *testcluster.Cluster {
	t.Helper()
	t.Parallel()
	own, err := testcluster.Start(t.Context(), testcluster.Options{APIOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := own.Stop(); err != nil {
			t.Error(err)
		}
	})
	return own
}
