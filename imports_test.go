package fitout_test

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/fitout-dev/fitout/"

// A rule says what the code of one package, leaving its tests aside, may depend
// on. A pattern is an import path, which for our own packages lacks the module.
// One that ends in /... also matches all below it.
type rule struct {
	// imports are the only packages of ours that it may import, besides its own
	// children and the vocabulary.
	imports []string
	// neverLinks are packages that it may not import even indirectly.
	neverLinks []string
	// pure packages take plain values: no client, socket, file, logger or clock.
	pure bool
}

var (
	// vocabulary is what every package may import.
	vocabulary = []string{"api/v1alpha1", "internal/object"}

	testOnly  = []string{"internal/testcluster/...", "testing/...", "github.com/rogpeppe/go-internal/...", "pgregory.net/rapid"}
	renderers = []string{"internal/render/...", "github.com/google/go-jsonnet/...", "sigs.k8s.io/kustomize/...", "helm.sh/..."}
	terminal  = []string{"internal/cli/...", "github.com/spf13/cobra/...", "k8s.io/cli-runtime/...", "github.com/charmbracelet/...", "charm.land/..."}
	// notInCluster is kept out of the public packages, which a daemon must be able to import.
	notInCluster = slices.Concat(testOnly, renderers, terminal)

	impure = []string{
		"context", "crypto/rand", "io/fs", "io/ioutil", "log/...", "math/rand/...", "net", "net/http/...", "os/...", "syscall",
		"github.com/go-logr/...", "golang.org/x/sys/...", "k8s.io/apimachinery/pkg/util/wait", "k8s.io/client-go/...",
		"k8s.io/klog/...", "k8s.io/utils/clock/...", "sigs.k8s.io/controller-runtime/...",
	}
	// impureCalls are the impure functions of packages that are otherwise of use.
	impureCalls = map[string][]string{
		"time":                                 {"Now", "Since", "Until", "Sleep", "After", "AfterFunc", "Tick", "NewTimer", "NewTicker"},
		"fmt":                                  {"Print", "Printf", "Println"},
		"k8s.io/apimachinery/pkg/apis/meta/v1": {"Now", "NowMicro"},
	}
)

// rules has a line for each package.
var rules = map[string]rule{
	"cmd/fitout":   {imports: []string{"internal/cli"}, neverLinks: testOnly},
	"internal/cli": {imports: []string{"addon", "internal/render"}},

	"api/v1alpha1":    {pure: true, neverLinks: notInCluster},
	"internal/object": {pure: true},

	"addon":                  {neverLinks: notInCluster},
	"addon/internal/desired": {pure: true, imports: []string{"addon/internal/fields", "addon/internal/plan"}},
	"addon/internal/fields":  {pure: true},
	"addon/internal/guard":   {imports: []string{"addon/internal/kube", "addon/internal/plan"}},
	"addon/internal/health":  {pure: true},
	"addon/internal/kube":    {},
	"addon/internal/mask":    {pure: true},
	"addon/internal/plan":    {pure: true, imports: []string{"addon/internal/fields"}},
	"addon/internal/record":  {imports: []string{"addon/internal/desired", "addon/internal/kube", "addon/internal/plan"}},

	"internal/render":          {},
	"internal/render/input":    {},
	"internal/render/jsonnet":  {imports: []string{"internal/render/input", "internal/render/manifest"}},
	"internal/render/manifest": {imports: []string{"internal/render/input"}},

	"internal/testcluster":          {},
	"internal/testcluster/binaries": {},
	"internal/testcluster/simnode":  {},

	"hack/bench":   {imports: []string{"internal/testcluster"}},
	"hack/demo":    {imports: []string{"internal/testcluster"}},
	"hack/install": {imports: []string{"internal/testcluster"}},
	"hack/sandbox": {imports: []string{"internal/testcluster"}},
}

func TestImports(t *testing.T) {
	packages := listPackages(t)
	for name := range rules {
		if packages[name] == nil {
			t.Errorf("%s has a rule, but does not exist", name)
		}
	}
	for name, p := range packages {
		if slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
			return slices.Contains([]string{"pkg", "util", "utils", "common", "types"}, part)
		}) {
			t.Errorf("%s: name a package for what it does", name)
		}
		r, known := rules[name]
		if !known {
			t.Errorf("%s has no rule; add a line for it", name)
			continue
		}
		for _, full := range p.Imports {
			switch imported, ours := strings.CutPrefix(full, module); {
			case ours && below(name, imported):
				t.Errorf("%s imports its parent %s", name, imported)
			case ours && !below(imported, name) && !matches(vocabulary, imported) && !matches(r.imports, imported):
				t.Errorf("%s may not import %s", name, imported)
			case r.pure && (ours && !rules[imported].pure || matches(impure, imported)):
				t.Errorf("%s is pure, but imports %s", name, imported)
			}
		}
		for _, linked := range p.Deps {
			if matches(r.neverLinks, strings.TrimPrefix(linked, module)) {
				t.Errorf("%s may not link %s", name, linked)
			}
		}
		if r.pure {
			for _, file := range p.GoFiles {
				checkCalls(t, filepath.Join(name, file))
			}
		}
	}
}

// go install refuses a module that has either directive.
func TestNoReplaceOrExclude(t *testing.T) {
	var mod struct{ Replace, Exclude []any }
	check(t, json.Unmarshal(goCommand(t, "mod", "edit", "-json"), &mod))
	if len(mod.Replace)+len(mod.Exclude) > 0 {
		t.Errorf("go.mod replaces %v and excludes %v", mod.Replace, mod.Exclude)
	}
}

func checkCalls(t *testing.T, file string) {
	t.Helper()
	positions := token.NewFileSet()
	syntax, err := parser.ParseFile(positions, file, nil, parser.SkipObjectResolution)
	check(t, err)
	banned := make(map[string][]string) // by the name that the file gives each import
	for _, spec := range syntax.Imports {
		imported, err := strconv.Unquote(spec.Path.Value)
		check(t, err)
		name := path.Base(imported)
		if spec.Name != nil {
			name = spec.Name.Name
		}
		banned[name] = impureCalls[imported]
	}
	for node := range ast.Preorder(syntax) {
		if use, ok := node.(*ast.SelectorExpr); ok {
			if from, ok := use.X.(*ast.Ident); ok && slices.Contains(banned[from.Name], use.Sel.Name) {
				t.Errorf("%s: a pure package may not use %s.%s", positions.Position(use.Pos()), from, use.Sel)
			}
		}
	}
}

func below(child, parent string) bool { return strings.HasPrefix(child, parent+"/") }

func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		root, tree := strings.CutSuffix(pattern, "/...")
		return name == root || tree && below(name, root)
	})
}

type goPackage struct {
	ImportPath             string
	GoFiles, Imports, Deps []string
}

// listPackages returns the module's packages that have more than tests.
func listPackages(t *testing.T) map[string]*goPackage {
	t.Helper()
	packages := make(map[string]*goPackage)
	decoder := json.NewDecoder(bytes.NewReader(goCommand(t, "list", "-json=ImportPath,GoFiles,Imports,Deps", "./...")))
	for decoder.More() {
		p := &goPackage{}
		check(t, decoder.Decode(p))
		if len(p.GoFiles) > 0 {
			packages[strings.TrimPrefix(p.ImportPath, module)] = p
		}
	}
	return packages
}

func goCommand(t *testing.T, args ...string) []byte {
	t.Helper()
	// go test caches a result until a file or folder that the test opened has
	// changed, and does not see what a child process opens.
	check(t, filepath.WalkDir(".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && name != "." && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	}))
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	check(t, err)
	return output
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
