package render

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/internal/render/input"
)

const (
	mainFile = "main.jsonnet"
	// maxEntries stops a walk that was pointed at a home folder or a whole disk.
	maxEntries = 100_000
)

func extension(path string) string {
	return strings.ToLower(filepath.Ext(path))
}

func isJsonnet(path string) bool {
	return extension(path) == ".jsonnet" || extension(path) == ".libsonnet"
}

// isSource reports whether a folder renders a file of this name. Libraries are
// only imported.
func isSource(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json", ".jsonnet"}, extension(path))
}

// list returns the files that make up the source at path.
func list(ctx context.Context, path string) ([]string, error) {
	if err := refuseURL(path); err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, input.PathError(path, err)
	}
	if info.IsDir() {
		return listFolder(ctx, path)
	}
	if err := refuseProjectFile(path); err != nil {
		return nil, err
	}
	// A pipe such as /dev/fd/63 has no extension.
	if !isSource(path) && !isJsonnet(path) && extension(path) != "" {
		return nil, fmt.Errorf("%s: files of this type are not supported; name a .yaml, .yml, .json or .jsonnet file, or pipe YAML to -", path)
	}
	return []string{path}, nil
}

func listFolder(ctx context.Context, folder string) ([]string, error) {
	entries, err := readFolder(folder)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), mainFile) {
			return []string{filepath.Join(folder, entry.Name())}, nil
		}
	}
	l := lister{visited: make(map[string]bool)}
	if err := l.walk(ctx, folder); err != nil {
		return nil, err
	}
	return l.files, nil
}

// readFolder returns a folder's entries, sorted and without the hidden ones.
func readFolder(folder string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, input.PathError(folder, err)
	}
	for _, entry := range entries {
		if err := refuseProjectFile(filepath.Join(folder, entry.Name())); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return strings.HasPrefix(e.Name(), ".") }), nil
}

// A lister finds the sources below a folder. It follows symbolic links, and
// fails on whatever it cannot read: the objects of a file that it skipped would
// be pruned from the cluster.
type lister struct {
	files   []string
	visited map[string]bool // folders, by their real path
	entries int
}

func (l *lister) walk(ctx context.Context, folder string) error {
	resolved, err := realPath(folder)
	if err != nil {
		return err
	}
	parent, err := realPath(filepath.Dir(folder))
	if err != nil {
		return err
	}
	isRoot := len(l.visited) == 0
	if up, err := filepath.Rel(resolved, parent); !isRoot && err == nil && filepath.IsLocal(up) {
		return fmt.Errorf("%s: the link leads to a folder that contains it; remove the link", folder)
	}
	if l.visited[resolved] {
		return nil // a second way to the same files
	}
	l.visited[resolved] = true

	entries, err := readFolder(folder)
	if err != nil {
		return err
	}
	if l.entries += len(entries); l.entries > maxEntries {
		return fmt.Errorf("%s: the source has more than the limit of %d files and folders; name a smaller folder", folder, maxEntries)
	}
	for _, entry := range entries {
		if err := l.visit(ctx, filepath.Join(folder, entry.Name())); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (l *lister) visit(ctx context.Context, path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return fmt.Errorf("%w; repair or remove it", input.PathError(path, err))
	case info.IsDir():
		return l.walk(ctx, path)
	case filepath.Base(path) == "jsonnetfile.json":
		// Its vendor folder holds examples and tests, which are not to be applied.
		return fmt.Errorf("%s: a Jsonnet project cannot be read as a folder of manifests; name its program, or the folder that has its %s",
			filepath.Dir(path), mainFile)
	case !isSource(path):
		return nil
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s: not a regular file; move it out of the folder", path)
	}
	l.files = append(l.files, path)
	return nil
}

func realPath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", input.PathError(path, err)
	}
	resolved, err := filepath.EvalSymlinks(absolute)
	if err != nil {
		return "", input.PathError(path, err)
	}
	return resolved, nil
}
