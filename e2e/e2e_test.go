//go:build e2e

// Package e2e_test runs fitout beside the real kubectl.
package e2e_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fitout-dev/fitout/internal/cli"
	"github.com/fitout-dev/fitout/internal/testcluster"
)

func TestMain(m *testing.M) {
	main := func() { os.Exit(cli.Main()) }
	testscript.Main(m, map[string]func(){"fitout": main, "kubectl-fitout": main})
}

// TestKubectl runs the transcripts in testdata. They share a cluster, so each
// keeps to a namespace and add-on names of its own.
func TestKubectl(t *testing.T) {
	kubectl, err := testcluster.Kubectl(t.Context(), os.Stderr)
	check(t, err)
	bin := t.TempDir()
	check(t, os.Symlink(kubectl, filepath.Join(bin, "kubectl")))

	cluster, err := testcluster.Start(t.Context(), testcluster.Options{Log: os.Stderr})
	check(t, err)
	t.Cleanup(func() { check(t, cluster.Stop()) })

	for _, tt := range []struct {
		name, script string
		vars         []string
	}{
		{name: "drift", script: "drift"},
		{name: "record", script: "record"},
		{name: "client-side", script: "adopt", vars: []string{"SERVER_SIDE=false"}},
		{name: "server-side", script: "adopt", vars: []string{"SERVER_SIDE=true"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, testscript.Params{
				Files:               []string{filepath.Join("testdata", tt.script+".txtar")},
				RequireExplicitExec: true,
				Setup: func(env *testscript.Env) error {
					env.Vars = append(env.Vars, tt.vars...)
					env.Setenv("NAME", tt.name)
					env.Setenv("PATH", bin+string(filepath.ListSeparator)+env.Getenv("PATH"))
					env.Setenv("HOME", env.WorkDir)
					env.Setenv("KUBECONFIG", cluster.Kubeconfig)
					return nil
				},
				Cmds: map[string]func(*testscript.TestScript, bool, []string){"differs": differs},
			})
		})
	}
}

// differs runs fitout diff, which must exit with 1. A plain "! exec" would take
// an error for a difference.
func differs(ts *testscript.TestScript, neg bool, args []string) {
	err := ts.Exec("fitout", append([]string{"diff"}, args...)...)
	if exit, ok := errors.AsType[*exec.ExitError](err); neg || !ok || exit.ExitCode() != 1 {
		ts.Fatalf("want exit status 1, got %v", err)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
