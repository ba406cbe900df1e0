package cli

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/addon"
)

func (a *app) diffCommand() *cobra.Command {
	var flags planFlags
	cmd := &cobra.Command{
		Use:   "diff PATH",
		Short: "Show what apply would change",
		Long: `Show what apply would change, pruning included, as a unified diff. The values
of Secrets are masked. The exit code is 0 if nothing would change, 1 if
something would, and 2 after an error.

` + sourceHelp,
		Example: `  fitout diff metallb.jsonnet
  fitout diff --adopt installed-by-hand.yaml`,
		Args: onePath,
		RunE: func(cmd *cobra.Command, args []string) error {
			flags.engine.DryRun = true
			name, result, err := a.apply(cmd.Context(), args[0], &flags)
			if result == nil {
				return err
			}
			for _, change := range result.Changes {
				if err := a.out.printDiff(change); err != nil {
					return err
				}
			}
			a.out.printTally(name, result)
			if err == nil && result.Differs() {
				return errNo
			}
			return err
		},
	}
	flags.register(cmd)
	return cmd
}

func (c *console) printDiff(change addon.Change) error {
	switch change.Action {
	case addon.Unchanged:
		return nil
	case addon.Kept, addon.Released: // no difference, so not on standard output
		c.printStderr(c.stderr.changeLine(change, planned))
		return nil
	}
	var texts [2]string
	for i, u := range []*unstructured.Unstructured{change.Before, change.After} {
		if u != nil {
			var err error
			if texts[i], err = toYAML(u.Object); err != nil {
				return err
			}
		}
	}
	var b strings.Builder
	b.WriteString(c.stdout.changeLine(change, planned))
	diff := udiff.Unified(change.ID.String()+" (live)", change.ID.String()+" (after apply)", texts[0], texts[1])
	for i, line := range strings.Split(strings.TrimSuffix(diff, "\n"), "\n") {
		style := plain
		switch {
		case line == "":
			continue
		case i < 2:
			style = bold
		case line[0] == '@':
			style = cyan
		case line[0] == '-':
			style = red
		case line[0] == '+':
			style = green
		}
		b.WriteString(c.stdout.paint(style, line) + "\n")
	}
	c.printStdout(b.String())
	return nil
}
