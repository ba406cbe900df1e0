package cli

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/fitout-dev/fitout/addon"
	"github.com/fitout-dev/fitout/api/v1alpha1"
)

const watchEvery = 2 * time.Second

// A report is the output of status, and its JSON form.
type report struct {
	Addons []*addon.Status `json:"addons"`
}

func (a *app) statusCommand() *cobra.Command {
	var (
		output string
		watch  bool
	)
	cmd := &cobra.Command{
		Use:   "status [NAME...]",
		Short: "Show the health and drift of add-ons",
		Long: `Show each add-on's health, and the objects that are not ready or that differ
from what was applied, with the cause. With names, show every object.

The exit code is 0 if all are ready, 1 if not, and 2 after an error. Drift alone
does not make an add-on unready.`,
		Example: `  fitout status
  fitout status metallb --watch
  fitout status -o json | jq '.addons[].objects[] | select(.drift)'`,
		ValidArgsFunction: a.completeNames,
		RunE: func(cmd *cobra.Command, names []string) error {
			if output != "text" && output != "json" {
				return usageError(cmd, fmt.Errorf("-o takes text or json, not %q", output))
			}
			return a.status(cmd.Context(), distinct(names), output == "json", watch)
		},
	}
	outputFlag(cmd, &output, "text", "json")
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "print again at each change, until interrupted")
	return cmd
}

func (a *app) status(ctx context.Context, names []string, asJSON, watch bool) error {
	engine, err := a.engine()
	if err != nil {
		return err
	}
	var (
		shown   *report
		outcome error
	)
	for first := true; ; first = false {
		current, err := gather(ctx, engine, names)
		if ctx.Err() != nil && !first {
			return outcome
		}
		if current != nil && (err == nil || len(current.Addons) > 0) && !reflect.DeepEqual(current, shown) {
			if shown != nil && !asJSON {
				a.out.printStdout("\n")
			}
			if err := a.printReport(current, asJSON, len(names) > 0); err != nil {
				return err
			}
			shown = current
		}
		if err != nil && !first && (outcome == nil || outcome.Error() != err.Error()) {
			a.out.printError(err) // a watch outlives a server that restarts
		}
		if outcome = err; err == nil && !current.ready() {
			outcome = errNo
		}
		if !watch || first && err != nil {
			return outcome
		}
		select {
		case <-ctx.Done():
			return outcome
		case <-time.After(watchEvery):
		}
	}
}

// gather goes on past an add-on that cannot be read, so that it hides no other.
func gather(ctx context.Context, engine *addon.Engine, names []string) (*report, error) {
	if len(names) == 0 {
		var err error
		if names, err = engine.List(ctx); err != nil {
			return nil, err
		}
	}
	found := &report{Addons: []*addon.Status{}}
	var errs []error
	for _, name := range names {
		status, err := engine.Status(ctx, name)
		if err == nil {
			found.Addons = append(found.Addons, status)
		} else if !slices.ContainsFunc(errs, func(e error) bool { return e.Error() == err.Error() }) {
			errs = append(errs, err)
		}
	}
	return found, errors.Join(errs...)
}

func (r *report) ready() bool {
	return !slices.ContainsFunc(r.Addons, func(s *addon.Status) bool { return s.Health != v1alpha1.HealthReady })
}

func (a *app) printReport(r *report, asJSON, everyObject bool) error {
	if asJSON {
		return writeJSON(a.out.data(), r)
	}
	if len(r.Addons) == 0 {
		a.out.printNotice("no add-on is installed in " + a.stateNamespace)
	}
	for _, status := range r.Addons {
		a.out.printStdout(a.out.stdout.statusText(status, everyObject))
	}
	return nil
}

func (s stream) statusText(status *addon.Status, everyObject bool) string {
	var (
		lines   strings.Builder
		drifted int
	)
	if status.Reason != "" {
		lines.WriteString("  " + s.line(yellow, "unfinished", "", status.Reason))
	}
	for _, o := range status.Objects {
		if o.Reason != "" || everyObject && o.Drift == "" {
			lines.WriteString("  " + s.line(healthStyle(o.Health), string(o.Health), o.ID.String(), o.Reason))
		}
		if o.Drift != "" {
			drifted++
		}
		if o.Drift != "" && o.Health != v1alpha1.HealthMissing { // which says it all
			lines.WriteString("  " + s.line(yellow, "drifted", o.ID.String(), o.Drift))
		}
	}
	for _, o := range status.Kept {
		lines.WriteString("  " + s.line(cyan, "kept", o.ID.String(), o.Reason))
	}
	facts := fmt.Sprintf("revision %d, %s", status.Revision, plural(len(status.Objects), "object"))
	if drifted > 0 {
		facts += fmt.Sprintf(", %d drifted", drifted)
	}
	return fmt.Sprintf("%s: %s (%s)\n%s", s.paint(bold, status.Name), s.paint(healthStyle(status.Health), string(status.Health)), facts, &lines)
}
