// Command fitout installs add-ons on a Kubernetes cluster.
package main

import (
	"os"

	"github.com/fitout-dev/fitout/internal/cli"
)

func main() { os.Exit(cli.Main()) }
