// Package cli is the fitout command: its flags, its output and its exit codes.
package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // as kubectl has it
	"k8s.io/klog/v2"

	"github.com/fitout-dev/fitout/addon"
	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// The exit codes, which are those of diff(1).
const (
	exitOK    = 0
	exitNo    = 1 // the cluster differs, or an add-on is not ready
	exitError = 2
)

// errNo ends a command whose answer, already printed, is no.
var errNo = errors.New("no")

// An app is what the commands share.
type app struct {
	stdin          io.Reader
	out            *console
	connection     *genericclioptions.ConfigFlags
	stateNamespace string
}

// Main runs the command that the process was started with, and returns its exit code.
func Main() int {
	klog.SetLogger(logr.Discard()) // client-go logs what it also returns

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal kills

	a := &app{stdin: os.Stdin, out: newConsole(os.Stdout, os.Stderr), connection: genericclioptions.NewConfigFlags(true)}
	root := a.rootCommand(os.Args[0])
	err, unwritten := root.ExecuteContext(ctx), a.out.close()
	switch {
	case unwritten != nil && (err == nil || errors.Is(err, errNo)):
		err = unwritten
	case err == nil:
		return exitOK
	case errors.Is(err, errNo):
		return exitNo
	}
	a.out.printError(err)
	return exitError
}

func (a *app) rootCommand(program string) *cobra.Command {
	root := &cobra.Command{
		Use:   "fitout",
		Short: "Install add-ons on a Kubernetes cluster, without losing data",
		Example: `  fitout diff metallb.jsonnet
  fitout apply metallb.jsonnet
  fitout status`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	a.connection.CacheDir = nil // nothing is cached
	a.connection.AddFlags(root.PersistentFlags())
	root.PersistentFlags().Lookup("namespace").Usage = "the namespace of objects that name none"
	root.PersistentFlags().StringVar(&a.stateNamespace, "state-namespace", v1alpha1.DefaultStateNamespace, "the namespace of fitout's records")

	// Twenty connection flags would bury each command's own.
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), "{{.InheritedFlags.FlagUsages | trimTrailingWhitespaces}}",
		`  -n, --context, --kubeconfig and kubectl's other connection flags, and --state-namespace; see "{{.Root.DisplayName}} --help"`, 1))
	root.SetFlagErrorFunc(usageError)
	root.AddCommand(a.renderCommand(), a.diffCommand(), a.applyCommand(), a.statusCommand(), a.deleteCommand())

	if strings.HasPrefix(filepath.Base(program), "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl fitout"}
		for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
			cmd.Example = strings.ReplaceAll(cmd.Example, " fitout ", " kubectl fitout ")
		}
	}
	return root
}

func usageError(cmd *cobra.Command, err error) error {
	return errors.New(err.Error() + `; see "` + cmd.CommandPath() + ` --help"`)
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func (a *app) engine() (*addon.Engine, error) {
	config, err := a.connection.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	config.UserAgent = "fitout/" + version()
	return addon.New(config, addon.Config{StateNamespace: a.stateNamespace})
}

// completeNames completes the names of installed add-ons, but for those already given.
func (a *app) completeNames(cmd *cobra.Command, given []string, _ string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if engine, err := a.engine(); err == nil {
		names, _ = engine.List(cmd.Context()) // a shell has no place for the error
	}
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(given, name) }), cobra.ShellCompDirectiveNoFileComp
}
