package testcluster

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fitout-dev/fitout/internal/testcluster/binaries"
)

// The programs run in the cluster's folder and name its files by relative
// paths, which keeps a socket's path within its limit of about 100 bytes.
const (
	etcdData       = "etcd-data"
	etcdSocket     = "etcd.sock"
	egressFile     = "egress.yaml"
	kubeconfigFile = "kubeconfig"
)

// egressConfig sends all that the API server would dial inside the cluster
// (webhooks and APIServices behind a Service, proxies to pods, kubelets) to a
// socket that does not exist. Such a call fails at once, with an error that
// names the socket, and no packet is sent to a made-up address. A webhook that
// is given by URL does not count as inside the cluster.
const egressConfig = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- name: cluster
  connection:
    proxyProtocol: HTTPConnect
    transport:
      uds:
        udsName: simulated-nodes-have-no-network
`

func (c *Cluster) startEtcd(ctx context.Context, program string) error {
	socket := filepath.Join(c.Dir, etcdSocket)
	if err := errors.Join(os.RemoveAll(filepath.Join(c.Dir, etcdData)), os.RemoveAll(socket)); err != nil {
		return err
	}
	etcd, err := c.processes.start(program, "-data-dir="+etcdData, "-socket="+etcdSocket)
	if err != nil {
		return err
	}
	return c.processes.await(ctx, etcd, func(context.Context) error {
		_, err := os.Stat(socket)
		return err
	})
}

func (c *Cluster) startAPIServer(ctx context.Context, bin string, pickPort func() (int, error)) error {
	admin, err := writePKI(c.Dir)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(c.Dir, egressFile), []byte(egressConfig), 0o600); err != nil {
		return err
	}
	// The API server cannot be handed a listener, so someone else may take the
	// port first. If that is another cluster, TLS keeps us from mistaking it
	// for ours.
	const attempts = 5
	for attempt := 1; ; attempt++ {
		port, err := pickPort()
		if err != nil {
			return err
		}
		if err := c.connect(admin, port); err != nil {
			return err
		}
		server, err := c.processes.start(filepath.Join(bin, binaries.APIServer), apiServerFlags(port)...)
		if err != nil {
			return err
		}
		err = c.processes.await(ctx, server, c.apiServerReady)
		if err == nil || attempt == attempts || !strings.Contains(server.logTail(), syscall.EADDRINUSE.Error()) {
			return err
		}
	}
}

func apiServerFlags(port int) []string {
	return []string{
		"--etcd-servers=unix://" + etcdSocket,
		"--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1",
		"--secure-port=" + strconv.Itoa(port),
		// A loopback address is not valid as the kubernetes Service's endpoint.
		"--endpoint-reconciler-type=none",
		// This range is set aside for tests (RFC 2544).
		"--service-cluster-ip-range=198.19.0.0/16",
		"--egress-selector-config-file=" + egressFile,
		"--tls-cert-file=" + serverCertFile,
		"--tls-private-key-file=" + serverKeyFile,
		"--client-ca-file=" + caCertFile,
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc.cluster.local",
		"--service-account-key-file=" + tokenKeyFile,
		"--service-account-signing-key-file=" + tokenKeyFile,
		"--allow-privileged",
	}
}

// connect points the cluster's kubeconfig and clients at a port.
func (c *Cluster) connect(admin credentials, port int) (err error) {
	kubeconfig := admin.kubeconfig("https://127.0.0.1:" + strconv.Itoa(port))
	c.Kubeconfig = filepath.Join(c.Dir, kubeconfigFile)
	if err := clientcmd.WriteToFile(kubeconfig, c.Kubeconfig); err != nil {
		return err
	}
	if c.Config, err = clientcmd.NewDefaultClientConfig(kubeconfig, nil).ClientConfig(); err != nil {
		return err
	}
	c.Config.QPS = -1
	c.client, err = kubernetes.NewForConfig(c.Config)
	return err
}

func (c *Cluster) apiServerReady(ctx context.Context) error {
	// A server that is starting may answer with Retry-After, a whole second.
	if err := c.client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error(); err != nil {
		return err
	}
	// The default namespace and this Service in it may come after readiness.
	_, err := c.client.CoreV1().Services(metav1.NamespaceDefault).Get(ctx, "kubernetes", metav1.GetOptions{})
	return err
}

// freePort returns a loopback port that was free a moment ago.
func freePort() (int, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}
