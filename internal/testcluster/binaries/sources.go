package binaries

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
)

const condaVersion = "1.34.3"

func condaInstall(micromamba, pkg string) entry {
	return entry{
		key:    "conda-" + pkg + "-" + condaVersion,
		notice: fmt.Sprintf("Installing %s %s from conda-forge, once. This takes under a minute on a fast line.", pkg, condaVersion),
		fill: func(ctx context.Context, prefix string) error {
			_, err := run(ctx, "", micromamba, "create", "--yes", "--quiet", "--prefix", prefix,
				"--override-channels", "--channel", "conda-forge", pkg+"="+condaVersion)
			return err
		},
	}
}

func etcdBuild() (entry, error) {
	dir, digest, err := pinnedModule("etcd")
	if err != nil {
		return entry{}, err
	}
	return entry{
		key:    "etcd-" + digest,
		notice: "Building etcd, once. From a cold Go cache this takes about 2 CPU-minutes.",
		fill: func(ctx context.Context, prefix string) error {
			return goBuild(ctx, dir, prefix, "", ".")
		},
	}, nil
}

func kubernetesBuild(s suite) (entry, error) {
	dir, digest, err := pinnedModule("controlplane")
	if err != nil {
		return entry{}, err
	}
	return entry{
		key: s.condaPackage + "-" + digest,
		notice: fmt.Sprintf("Building %s from source, once. From a cold Go cache this takes %s.",
			strings.Join(s.programs, ", "), s.buildTime),
		fill: func(ctx context.Context, prefix string) error {
			ldflags, err := versionFlags(ctx, dir)
			if err != nil {
				return err
			}
			var packages []string
			for _, program := range s.programs {
				packages = append(packages, "k8s.io/kubernetes/cmd/"+program)
			}
			return goBuild(ctx, dir, prefix, ldflags, packages...)
		},
	}, nil
}

// versionFlags returns the linker flags that stamp the pinned version on a
// Kubernetes program. Without them it calls itself v0.0.0-master, which fails
// the version checks in charts.
func versionFlags(ctx context.Context, module string) (string, error) {
	pinned, err := run(ctx, module, "go", "list", "-m", "-f", "{{.Version}}", "k8s.io/kubernetes")
	if err != nil {
		return "", err
	}
	v, err := version.ParseSemantic(pinned)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("-X %[1]s.gitVersion=%[2]s -X %[1]s.gitMajor=%[3]d -X %[1]s.gitMinor=%[4]d",
		"k8s.io/component-base/version", pinned, v.Major(), v.Minor()), nil
}

func goBuild(ctx context.Context, module, prefix, ldflags string, packages ...string) error {
	// The trailing separator makes -o a folder.
	out := filepath.Join(prefix, "bin") + string(filepath.Separator)
	args := []string{"build", "-buildvcs=false", "-ldflags=-s -w " + ldflags, "-o", out}
	_, err := run(ctx, module, "go", append(args, packages...)...)
	return err
}

// pinnedModule returns the folder of the module hack/name, and a digest of the
// files in it.
func pinnedModule(name string) (dir, digest string, err error) {
	root, err := repositoryRoot()
	if err != nil {
		return "", "", err
	}
	dir = filepath.Join(root, "hack", name)
	files, err := os.ReadDir(dir)
	if err != nil {
		return "", "", err
	}
	hash := sha256.New()
	for _, file := range files {
		switch filepath.Ext(file.Name()) {
		case ".go", ".mod", ".sum":
			content, err := os.ReadFile(filepath.Join(dir, file.Name()))
			if err != nil {
				return "", "", err
			}
			hash.Write(content)
		}
	}
	return dir, fmt.Sprintf("%.6x", hash.Sum(nil)), nil
}

// repositoryRoot searches upwards from the working directory. The path that the
// compiler records would not survive -trimpath, and go:embed cannot reach into
// another module.
func repositoryRoot() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "hack", "controlplane", "go.mod")); err == nil {
			return dir, nil
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", errors.New("cannot find hack/controlplane: run this inside a clone of fitout")
		}
		dir = parent
	}
}

// run runs a program in dir and returns what it prints.
func run(ctx context.Context, dir, program string, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	cmd.Env = append(cmd.Environ(), "GOWORK=off")
	// A killed build leaves compilers behind that hold the pipes open.
	cmd.WaitDelay = time.Second
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSpace(stdout.String()), nil
}
