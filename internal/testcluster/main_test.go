package testcluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
)

// holdEnv makes the test binary hold a cluster in the named folder, and run no
// tests.
const holdEnv = "FITOUT_TEST_HOLD_CLUSTER"

// shared is the cluster of the tests that leave nodes and processes alone.
var shared *Cluster

func TestMain(m *testing.M) {
	if dir := os.Getenv(holdEnv); dir != "" {
		if err := holdCluster(dir); err != nil {
			log.Fatal(err)
		}
		return
	}
	var err error
	if shared, err = Start(context.Background(), Options{Log: os.Stderr}); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := shared.Stop(); err != nil {
		log.Fatal(err)
	}
}

// holdCluster starts a cluster, prints its URL, and keeps it until
// standard input ends.
func holdCluster(dir string) error {
	c, err := Start(context.Background(), Options{Dir: dir, APIOnly: true})
	if err != nil {
		return err
	}
	fmt.Println(c.Config.Host)
	_, err = io.Copy(io.Discard, os.Stdin)
	return errors.Join(err, c.Stop())
}

func start(t *testing.T, opts Options) *Cluster {
	t.Helper()
	c, err := Start(t.Context(), opts)
	check(t, err)
	t.Cleanup(func() { check(t, c.Stop()) })
	return c
}

// A namespace is one test's own part of a cluster.
type namespace struct {
	kubernetes.Interface
	name string
}

func newNamespace(t *testing.T, c *Cluster) namespace {
	t.Helper()
	ns, err := c.client.CoreV1().Namespaces().Create(t.Context(),
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}, metav1.CreateOptions{})
	check(t, err)
	eventually(t, func() error {
		_, accountErr := c.client.CoreV1().ServiceAccounts(ns.Name).Get(t.Context(), "default", metav1.GetOptions{})
		_, caErr := c.client.CoreV1().ConfigMaps(ns.Name).Get(t.Context(), "kube-root-ca.crt", metav1.GetOptions{})
		return errors.Join(accountErr, caErr)
	})
	return namespace{c.client, ns.Name}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually fails the test with the last error, unless try returns nil in time.
func eventually(t *testing.T, try func() error) {
	t.Helper()
	var last error
	err := wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		last = try()
		return last == nil, nil
	})
	if err != nil {
		t.Fatalf("%v: %v", err, last)
	}
}
