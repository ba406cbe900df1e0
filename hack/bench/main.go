// Command bench times bin/fitout beside kubectl's server-side apply, and prints
// the results as Markdown. Run it from the root of the repository.
//
// Wall times depend on the machine, so the targets are ratios within one run. A
// missed target is marked in the table and is not an error.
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

type options struct {
	fitout      string
	rounds      int
	controllers bool
	scale       bool
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	var opts options
	flag.StringVar(&opts.fitout, "fitout", "bin/fitout", "the program to time")
	flag.IntVar(&opts.rounds, "rounds", 3, "rounds to take the median of")
	flag.BoolVar(&opts.controllers, "controllers", false, "also run the controller-manager, the scheduler and simulated nodes")
	flag.BoolVar(&opts.scale, "scale", true, "also time fitout at 10,000 objects")
	flag.Parse()
	if opts.rounds < 1 {
		log.Fatal("-rounds must be at least 1")
	}
	if err := run(opts); err != nil {
		log.Fatal(err)
	}
}

func run(opts options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	kubectlPath, err := testcluster.Kubectl(ctx, os.Stderr)
	if err != nil {
		return err
	}
	fitout := tool{name: "fitout", path: opts.fitout, apply: func(file, name string) []string {
		return []string{"apply", file, "--name", name, "--wait=false"}
	}}
	kubectl := tool{name: "kubectl", path: kubectlPath, apply: func(file, _ string) []string {
		return []string{"apply", "--server-side", "-f", file}
	}}

	small, large := workload{namespaces: 20}, workload{namespaces: 200}
	r := report{
		controllers: opts.controllers,
		kubectl:     series{tool: kubectl, workload: small},
		small:       series{tool: fitout, workload: small},
		large:       series{tool: fitout, workload: large},
	}
	all := []*series{&r.kubectl, &r.small}
	if opts.scale {
		all = append(all, &r.large)
	}
	// The series take turns, so that a busy spell on the machine hits them all.
	for round := 1; round <= opts.rounds; round++ {
		for _, s := range all {
			log.Printf("round %d of %d: %s, %d objects", round, opts.rounds, s.tool.name, s.workload.objects())
			result, err := measure(ctx, s.tool, s.workload, opts.controllers)
			if err != nil {
				return fmt.Errorf("%s: %w", s.tool.name, err)
			}
			s.results = append(s.results, result)
		}
	}
	fmt.Print(r.markdown(describeSetup(ctx, kubectlPath)))
	return nil
}
