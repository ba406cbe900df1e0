package jsonnet

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	gojsonnet "github.com/google/go-jsonnet"

	"github.com/fitout-dev/fitout/internal/render/input"
)

// embeddedScheme is kubecfg's way to import an embedded library and no other.
// It also marks those libraries' files in a stack trace.
const embeddedScheme = "internal:///"

//go:embed lib/*.libsonnet
var libraries embed.FS

// An importer looks beside the importing file, then in the search path, then
// among the embedded libraries.
type importer struct {
	jpath  []string
	budget input.Budget
	// go-jsonnet requires the very same Contents for a path each time.
	loaded map[string]gojsonnet.Contents
}

func newImporter(jpath []string) *importer {
	return &importer{jpath: jpath, loaded: make(map[string]gojsonnet.Contents)}
}

// Import implements [gojsonnet.Importer].
func (im *importer) Import(from, path string) (contents gojsonnet.Contents, foundAt string, err error) {
	beside := filepath.Dir(strings.TrimPrefix(from, embeddedScheme))
	if name, ok := strings.CutPrefix(path, embeddedScheme); ok {
		if contents, foundAt, ok := im.embedded(beside, name); ok {
			return contents, foundAt, nil
		}
		return contents, "", fmt.Errorf("there is no embedded library %q; use kube, kubecfg or utils.libsonnet", name)
	}
	if scheme, _, isURL := strings.Cut(path, "://"); isURL {
		return contents, "", fmt.Errorf("%s:// imports are not supported; download the file, and import it by its path", scheme)
	}

	candidates := []string{path}
	if !filepath.IsAbs(path) {
		candidates = []string{filepath.Join(beside, path)}
		for _, folder := range im.jpath {
			candidates = append(candidates, filepath.Join(folder, path))
		}
	}
	for _, candidate := range candidates {
		contents, err := im.file(candidate)
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return contents, candidate, err
		}
	}
	if contents, foundAt, ok := im.embedded(beside, path); ok {
		return contents, foundAt, nil
	}
	return contents, "", fmt.Errorf("cannot find the import %q (tried %s); correct the path, or add its folder with -J",
		path, strings.Join(candidates, ", "))
}

func (im *importer) hasLoaded(path string) bool {
	_, ok := im.loaded[path]
	return ok
}

func (im *importer) file(path string) (gojsonnet.Contents, error) {
	if contents, ok := im.loaded[path]; ok {
		return contents, nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return gojsonnet.Contents{}, input.PathError(path, err)
	}
	if !info.Mode().IsRegular() {
		return gojsonnet.Contents{}, fmt.Errorf("%s is not a regular file; import a file", path)
	}
	// An importer is not told import from importbin, so the extension decides
	// which files are text.
	read := im.budget.ReadFile
	if slices.Contains([]string{".jsonnet", ".libsonnet", ".json", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(path))) {
		read = im.budget.ReadText
	}
	f, err := read(path)
	if err != nil {
		return gojsonnet.Contents{}, err
	}
	im.loaded[path] = gojsonnet.MakeContentsRaw(f.Data)
	return im.loaded[path], nil
}

// embedded returns a library as if it lay in folder, beside the file that imports
// it. So utils.libsonnet builds on the kube.libsonnet that its user sees, and
// one program never mixes two dialects.
func (im *importer) embedded(folder, name string) (contents gojsonnet.Contents, foundAt string, ok bool) {
	foundAt = embeddedScheme + filepath.Join(folder, name)
	data, err := libraries.ReadFile("lib/" + name)
	if err != nil {
		return contents, "", false
	}
	if _, ok := im.loaded[foundAt]; !ok {
		im.loaded[foundAt] = gojsonnet.MakeContentsRaw(data)
	}
	return im.loaded[foundAt], foundAt, true
}
