package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/fitout-dev/fitout/addon"
)

// planFlags are the flags that decide what apply does, and so what diff shows.
type planFlags struct {
	sourceFlags
	engine addon.Options
}

func (f *planFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.name, "name", "", "the add-on's `NAME` (default: that of the file, or for main.* of its folder)")
	flags.BoolVar(&f.engine.Adopt, "adopt", false, "take over objects that exist and belong to no add-on")
	flags.BoolVar(&f.engine.AllowPruneAll, "allow-prune-all", false, "accept a source that is empty or keeps none of the add-on's objects")
	removalFlags(cmd, &f.engine)
	f.sourceFlags.register(flags)
}

func removalFlags(cmd *cobra.Command, options *addon.Options) {
	cmd.Flags().BoolVar(&options.DeleteData, "delete-data", false, "delete claims, volumes, CRDs with instances and namespaces with others' objects, too")
	cmd.Flags().DurationVar(&options.Timeout, "timeout", addon.DefaultTimeout, "give up after this long")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if options.Timeout <= 0 {
			return usageError(cmd, errors.New("--timeout must be more than 0"))
		}
		return nil
	}
}

// apply renders a source and hands it to the engine.
func (a *app) apply(ctx context.Context, path string, f *planFlags) (name string, result *addon.Result, err error) {
	loaded, err := a.load(ctx, path, &f.sourceFlags)
	if err != nil {
		return "", nil, err
	}
	engine, err := a.engine()
	if err != nil {
		return "", nil, err
	}
	options := f.engine
	options.RequireSameSource, options.Progress = f.name == "", a.out.progress()
	name = loaded.Name
	result, err = engine.Apply(ctx, loaded, options)
	return name, result, err
}

func (a *app) applyCommand() *cobra.Command {
	var (
		flags planFlags
		wait  bool
	)
	cmd := &cobra.Command{
		Use:   "apply PATH",
		Short: "Install or update an add-on, wait for its health, and prune",
		Long: `Install or update an add-on. Changes are checked on the server first, then
applied in dependency order. Once all is healthy, objects that the source has
dropped are deleted, unless that would lose data.

` + sourceHelp,
		Example: `  fitout apply metallb.jsonnet
  fitout apply -n monitoring --name prometheus ./manifests
  my-generator | fitout apply --name generated -`,
		Args: onePath,
		RunE: func(cmd *cobra.Command, args []string) error {
			start := time.Now()
			flags.engine.NoWait = !wait
			name, result, err := a.apply(cmd.Context(), args[0], &flags)
			switch {
			case result == nil:
			case flags.engine.DryRun:
				a.out.printPlan(name, result)
			default:
				a.out.printSummary(fmt.Sprintf("%s, revision %d", name, result.Revision), result, time.Since(start))
				if err != nil && cmd.Context().Err() != nil {
					a.out.printNotice("what was written stays; apply again to finish")
				}
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&flags.engine.DryRun, "dry-run", false, "check and list the changes, and make none")
	cmd.Flags().BoolVar(&wait, "wait", true, "wait for health before pruning and returning")
	flags.register(cmd)
	return cmd
}
