package main

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"sync/atomic"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/fitout-dev/fitout/internal/testcluster"
)

// traffic counts requests. A write is any request but a GET, dry runs included.
type traffic struct {
	requests, writes int64
}

// countTraffic calls run with a kubeconfig that leads through a counting proxy.
// The API server's own metrics would mix in its controllers' requests. The proxy
// has a new address, so the tool has no discovery cached for it.
func countTraffic(cluster *testcluster.Cluster, run func(kubeconfig string) error) (traffic, error) {
	target, err := url.Parse(cluster.Config.Host)
	if err != nil {
		return traffic{}, err
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	// It would report each request that is cut short when the tool exits.
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	if proxy.Transport, err = rest.TransportFor(cluster.Config); err != nil {
		return traffic{}, err
	}
	var requests, writes atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if r.Method != http.MethodGet {
			writes.Add(1)
		}
		proxy.ServeHTTP(w, r)
	}))
	defer server.Close()

	kubeconfig := filepath.Join(cluster.Dir, "proxy.kubeconfig")
	if err := clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"proxy": {Server: server.URL}},
		Contexts:       map[string]*clientcmdapi.Context{"proxy": {Cluster: "proxy"}},
		CurrentContext: "proxy",
	}, kubeconfig); err != nil {
		return traffic{}, err
	}
	err = run(kubeconfig)
	return traffic{requests: requests.Load(), writes: writes.Load()}, err
}
