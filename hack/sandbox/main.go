// Command sandbox runs a cluster to play with, until it is interrupted.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/fitout-dev/fitout/internal/testcluster"
)

const welcome = `The sandbox is up. Its control plane is real. Its %d nodes are simulated:
pods become ready, but no container runs. In another terminal:

  export KUBECONFIG=%q

  bin/fitout apply examples/hello/main.jsonnet
  kubectl -n hello set image deployment/hello hello=registry.example/hello:missing
  bin/fitout status
  bin/fitout diff examples/hello/main.jsonnet

The image tags "missing", "crash" and "unready" make a pod fail in those ways.
The logs are in %s. Ctrl-C stops the cluster.
`

func main() {
	log.SetFlags(0)
	log.SetPrefix("sandbox: ")
	opts := testcluster.Options{Log: os.Stderr}
	flag.StringVar(&opts.Dir, "dir", ".sandbox", "folder for the kubeconfig, data and logs")
	flag.IntVar(&opts.Nodes, "nodes", 3, "number of simulated nodes")
	flag.Parse()
	if opts.Nodes < 1 {
		log.Fatal("-nodes must be at least 1")
	}
	if err := run(opts); err != nil {
		log.Fatal(err)
	}
}

func run(opts testcluster.Options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	cluster, err := testcluster.Start(ctx, opts)
	if err != nil {
		return err
	}
	fmt.Printf(welcome, opts.Nodes, cluster.Kubeconfig, cluster.Dir)
	<-ctx.Done()
	return cluster.Stop()
}
