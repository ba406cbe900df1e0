package cli

import (
	"bufio"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/fitout-dev/fitout/addon"
)

func (a *app) deleteCommand() *cobra.Command {
	var (
		options addon.Options
		yes     bool
	)
	cmd := &cobra.Command{
		Use:   "delete NAME...",
		Short: "Delete add-ons, keeping their data",
		Long: `Delete the objects of add-ons, and then their records. What holds data is kept
unless --delete-data is given, and applying the add-on again takes it back.`,
		Example: `  fitout delete metallb
  fitout delete --dry-run --delete-data postgres`,
		Args: func(cmd *cobra.Command, names []string) error {
			if len(names) == 0 {
				return usageError(cmd, errors.New("give the NAME of an add-on"))
			}
			return nil
		},
		ValidArgsFunction: a.completeNames,
		RunE: func(cmd *cobra.Command, names []string) error {
			return a.delete(cmd.Context(), distinct(names), options, yes)
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "list what would be deleted, and delete nothing")
	removalFlags(cmd, &options)
	return cmd
}

func (a *app) delete(ctx context.Context, names []string, options addon.Options, yes bool) error {
	engine, err := a.engine()
	if err != nil {
		return err
	}
	// Several are planned first, so that a mistyped name deletes none of the others.
	if show := options.DryRun || !yes; show || len(names) > 1 {
		preview := options
		preview.DryRun = true
		for _, name := range names {
			result, err := engine.Delete(ctx, name, preview)
			if result == nil {
				return err
			}
			if show {
				a.out.printPlan(name, result)
			}
		}
	}
	if options.DryRun {
		return nil
	}
	if !yes {
		if err := a.confirm(ctx, "Delete "+strings.Join(names, ", ")+"?"); err != nil {
			return err
		}
	}
	options.Progress = a.out.progress()
	for _, name := range names {
		start := time.Now()
		result, err := engine.Delete(ctx, name, options)
		if result != nil {
			a.out.printSummary(name, result, time.Since(start))
		}
		if err != nil {
			return err
		}
		if slices.ContainsFunc(result.Changes, func(c addon.Change) bool { return c.Action == addon.Kept }) {
			a.out.printNotice("what was kept is now yours to delete with kubectl, or applying " + name + " again takes it back")
		}
	}
	return nil
}

func (a *app) confirm(ctx context.Context, question string) error {
	if f, ok := a.stdin.(*os.File); !ok || !isTerminal(f) {
		return errors.New("nothing was deleted, as there is no terminal to ask on; pass --yes")
	}
	a.out.printStderr(a.out.stderr.paint(bold, question) + " [y/N] ")
	answer := make(chan string, 1)
	go func() { // a read cannot be interrupted; the process ends soon after
		line, _ := bufio.NewReader(a.stdin).ReadString('\n')
		answer <- line
	}()
	var line string
	select {
	case <-ctx.Done():
	case line = <-answer:
	}
	if !strings.HasSuffix(line, "\n") { // Ctrl-C or Ctrl-D
		a.out.printStderr("\n")
	} else if word := strings.ToLower(strings.TrimSpace(line)); word == "y" || word == "yes" {
		return nil
	}
	return errors.New("nothing was deleted")
}

// distinct drops repeated names, keeping the order.
func distinct(names []string) []string {
	var found []string
	for _, name := range names {
		if !slices.Contains(found, name) {
			found = append(found, name)
		}
	}
	return found
}
