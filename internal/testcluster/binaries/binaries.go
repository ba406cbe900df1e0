// Package binaries finds or installs the programs that a test cluster runs.
//
// Kubernetes programs come from the first of these that has them: the folder
// in KUBEBUILDER_ASSETS, conda-forge if micromamba is installed, and a build of
// the module in hack/controlplane. etcd is always built from hack/etcd. What
// is installed stays in the user's cache folder.
package binaries

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// The programs of the control plane, as named in the folder that
// [ControlPlane] returns.
const (
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	Scheduler         = "kube-scheduler"
)

// ControlPlane returns a folder that holds [APIServer], [ControllerManager]
// and [Scheduler]. It writes to log only if there is something to set up.
func ControlPlane(ctx context.Context, log io.Writer) (string, error) {
	return suite{
		programs:     []string{APIServer, ControllerManager, Scheduler},
		condaPackage: "kubernetes-server",
		buildTime:    "about 15 CPU-minutes",
	}.find(ctx, log)
}

// Kubectl returns the path of a kubectl. The one on PATH is passed over,
// because its version may be far from the server's.
func Kubectl(ctx context.Context, log io.Writer) (string, error) {
	dir, err := suite{
		programs:     []string{"kubectl"},
		condaPackage: "kubernetes-client",
		buildTime:    "a few CPU-minutes",
	}.find(ctx, log)
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, "kubectl"), nil
}

// Etcd returns the path of the program in hack/etcd.
func Etcd(ctx context.Context, log io.Writer) (string, error) {
	build, err := etcdBuild()
	if err != nil {
		return "", err
	}
	dir, err := build.ensure(ctx, log)
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, "etcd"), nil
}

// A suite is a set of Kubernetes programs that come from one source, so that
// their versions agree.
type suite struct {
	programs     []string
	condaPackage string
	buildTime    string
}

func (s suite) find(ctx context.Context, log io.Writer) (string, error) {
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); assets != "" {
		err := s.check(assets)
		if err == nil {
			return filepath.Abs(assets)
		}
		// Not fatal: envtest's folders have no controller-manager or scheduler.
		logf(log, "Passing over KUBEBUILDER_ASSETS: %v", err)
	}

	build, err := kubernetesBuild(s)
	if err != nil {
		return "", err
	}
	if micromamba, err := exec.LookPath("micromamba"); err == nil {
		conda := condaInstall(micromamba, s.condaPackage)
		// A build in the cache means that conda-forge may have failed before.
		// Asking it again would slow every start.
		if conda.cached() || !build.cached() {
			dir, err := conda.ensure(ctx, log)
			if err == nil || ctx.Err() != nil {
				return dir, err
			}
			logf(log, "Passing over conda-forge: %v", err)
		}
	}
	return build.ensure(ctx, log)
}

// check reports whether dir holds all of the suite.
func (s suite) check(dir string) error {
	for _, program := range s.programs {
		if _, err := os.Stat(filepath.Join(dir, program)); err != nil {
			return err
		}
	}
	return nil
}

// logf writes one line. A log that fails is no reason to stop an install.
func logf(log io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintf(log, format+"\n", args...)
}
