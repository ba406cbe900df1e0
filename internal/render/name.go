package render

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/fitout-dev/fitout/internal/render/input"
)

// Name returns the default name of the add-on whose source is at path: that of
// the file without its extension, or of the folder if path is a folder or a file
// called main. The name is a DNS label.
func Name(path string) (string, error) {
	if path == stdinPath {
		return "", errors.New("standard input gives the add-on no name; pass --name")
	}
	if err := refuseURL(path); err != nil {
		return "", err
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", input.PathError(path, err)
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s: a pipe or device gives the add-on no name; pass --name", path)
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", input.PathError(path, err)
	}
	name := filepath.Base(absolute)
	if !info.IsDir() {
		name = strings.TrimSuffix(name, filepath.Ext(name))
		if strings.EqualFold(name, "main") {
			name = filepath.Base(filepath.Dir(absolute))
		}
	}
	label := strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(name))
	if len(content.IsDNS1123Label(label)) > 0 {
		return "", fmt.Errorf("%s: %q cannot name an add-on, which takes up to 63 letters and digits with hyphens between them; pass --name", path, name)
	}
	return label, nil
}
