package binaries

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
)

// emptyCache points os.UserCacheDir at a new folder, on Linux and macOS.
func emptyCache(t *testing.T) {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
}

func writeProgram(t *testing.T, dir, name, script string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
}

func TestConcurrentCallersInstallOnce(t *testing.T) {
	emptyCache(t)
	var fills atomic.Int32
	e := entry{key: "tool", fill: func(_ context.Context, prefix string) error {
		fills.Add(1)
		return os.MkdirAll(filepath.Join(prefix, "bin"), 0o755)
	}}
	var callers errgroup.Group
	for range 8 {
		callers.Go(func() error {
			bin, err := e.ensure(t.Context(), io.Discard)
			if err == nil {
				_, err = os.Stat(bin)
			}
			return err
		})
	}
	if err := callers.Wait(); err != nil {
		t.Fatal(err)
	}
	if got := fills.Load(); got != 1 {
		t.Errorf("installed %d times, want once", got)
	}
}

func TestUnfinishedInstallLeavesNoTrace(t *testing.T) {
	emptyCache(t)
	errBroken := errors.New("broken")
	e := entry{key: "tool", fill: func(_ context.Context, prefix string) error {
		return errors.Join(os.MkdirAll(filepath.Join(prefix, "bin", "failed"), 0o755), errBroken)
	}}
	if _, err := e.ensure(t.Context(), io.Discard); !errors.Is(err, errBroken) || e.cached() {
		t.Fatalf("got %v and cached=%t, want the install's error and nothing cached", err, e.cached())
	}

	dir, err := e.dir()
	if err != nil {
		t.Fatal(err)
	}
	if err := os.MkdirAll(filepath.Join(dir+".partial", "bin", "killed"), 0o755); err != nil {
		t.Fatal(err)
	}
	e.fill = func(_ context.Context, prefix string) error {
		return os.MkdirAll(filepath.Join(prefix, "bin", "whole"), 0o755)
	}
	bin, err := e.ensure(t.Context(), io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	if files, err := os.ReadDir(bin); err != nil || len(files) != 1 || files[0].Name() != "whole" {
		t.Errorf("got %v, %v; want only the last install's file", files, err)
	}
}

func TestOrderOfSources(t *testing.T) {
	const (
		// These stand in for the installers, and make the folder they are told to.
		micromamba = `while [ "$1" != --prefix ]; do shift; done; /bin/mkdir -p "$2/bin"`
		goTool     = `[ "$1" != list ] || { echo v1.2.3; exit; }; while [ "$1" != -o ]; do shift; done; /bin/mkdir -p "$2"`
	)
	for _, tc := range []struct {
		name              string
		asset, micromamba string
		wantPath, wantLog string
	}{
		{"assets", "kubectl", micromamba, "assets/kubectl", ""},
		{"assets lack it", "etcd", micromamba, "fitout/conda-kubernetes-client-", "Passing over KUBEBUILDER_ASSETS"},
		{"conda-forge", "", micromamba, "fitout/conda-kubernetes-client-", "from conda-forge"},
		{"conda-forge fails", "", "echo offline >&2; exit 1", "fitout/kubernetes-client-", "offline"},
		{"only Go", "", "", "fitout/kubernetes-client-", "Building kubectl from source"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			emptyCache(t)
			path := t.TempDir()
			t.Setenv("PATH", path)
			writeProgram(t, path, "go", goTool)
			if tc.micromamba != "" {
				writeProgram(t, path, "micromamba", tc.micromamba)
			}
			t.Setenv("KUBEBUILDER_ASSETS", "")
			if tc.asset != "" {
				assets := filepath.Join(t.TempDir(), "assets")
				if err := os.Mkdir(assets, 0o755); err != nil {
					t.Fatal(err)
				}
				writeProgram(t, assets, tc.asset, "")
				t.Setenv("KUBEBUILDER_ASSETS", assets)
			}

			var log strings.Builder
			got, err := Kubectl(t.Context(), &log)
			if err != nil || !strings.Contains(got, tc.wantPath) || !strings.Contains(log.String(), tc.wantLog) {
				t.Fatalf("got %q, %v and the log %q; want a path with %q and a log with %q", got, err, &log, tc.wantPath, tc.wantLog)
			}
			log.Reset()
			again, err := Kubectl(t.Context(), &log)
			if err != nil || again != got || strings.Contains(log.String(), "once.") {
				t.Errorf("the second call got %q, %v and the log %q; want the same path and no install", again, err, &log)
			}
		})
	}
}
