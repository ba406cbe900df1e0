// Command demo applies an add-on to a throw-away cluster, breaks it by hand and
// repairs it. It checks each outcome, so it doubles as a smoke test. Run it from
// the root of the repository, with bin/fitout built.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"k8s.io/client-go/kubernetes"

	"github.com/fitout-dev/fitout/internal/testcluster"
)

const (
	fitoutPath = "bin/fitout"
	source     = "examples/hello/main.jsonnet"
	// name is that of the add-on, its namespace, each object and the container.
	name = "hello"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("demo: ")
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	say("Starting a throw-away cluster. Its API server, controllers and scheduler are real.\n" +
		"# Its nodes are simulated: pods become ready, but no container runs.")
	cluster, err := testcluster.Start(ctx, testcluster.Options{Log: os.Stderr})
	if err != nil {
		return err
	}
	defer func() {
		say("Removing the cluster.")
		err = errors.Join(err, cluster.Stop())
	}()
	client, err := kubernetes.NewForConfig(cluster.Config)
	if err != nil {
		return err
	}

	d := &demo{cluster: cluster, client: client}
	for _, step := range []func(context.Context) error{d.install, d.tamper, d.inspect, d.repair, d.remove} {
		if err := step(ctx); err != nil {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return err
		}
	}
	return nil
}

func say(comment string) { fmt.Printf("\n# %s\n", comment) }
