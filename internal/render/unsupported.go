package render

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/fitout-dev/fitout/internal/object"
)

const kustomizeAdvice = "Kustomize is not supported; pipe the output of `kubectl kustomize` to -"

func refuseURL(path string) error {
	// The rest of a URL may hold a password or a token.
	if scheme, _, isURL := strings.Cut(path, "://"); isURL {
		return fmt.Errorf("%s:// sources are not supported; download the file, or pipe it to -", scheme)
	}
	return nil
}

// refuseProjectFile recognises the files that mark another tool's project. The
// YAML beside them is a template or a patch, and must not be applied as it is.
func refuseProjectFile(path string) error {
	switch filepath.Base(path) {
	case "Chart.yaml":
		return fmt.Errorf("%s: Helm charts are not supported; pipe the output of `helm template` to -", path)
	case "Kustomization", "kustomization.yaml", "kustomization.yml":
		return fmt.Errorf("%s: %s", path, kustomizeAdvice)
	}
	return nil
}

// refuseOtherTools recognises configuration that only looks like an object.
func refuseOtherTools(objects []object.Object) error {
	for _, o := range objects {
		switch gvk := o.GroupVersionKind(); {
		case gvk.Group == "fitout.dev" && gvk.Kind == "Stack":
			return fmt.Errorf("%s: stack files are not supported; name the source of one add-on", o.Origin)
		case gvk.Group == "kustomize.config.k8s.io":
			return fmt.Errorf("%s: %s", o.Origin, kustomizeAdvice)
		}
	}
	return nil
}
