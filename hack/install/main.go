// Command install puts the test cluster's programs in the user's cache. It
// prints nothing if they are there.
package main

import (
	"context"
	"flag"
	"log"
	"os"

	"github.com/fitout-dev/fitout/internal/testcluster"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("install: ")
	kubectl := flag.Bool("kubectl", false, "install kubectl too")
	flag.Parse()

	ctx := context.Background()
	if err := testcluster.Install(ctx, os.Stderr); err != nil {
		log.Fatal(err)
	}
	if *kubectl {
		if _, err := testcluster.Kubectl(ctx, os.Stderr); err != nil {
			log.Fatal(err)
		}
	}
}
