package jsonnet

import (
	"errors"
	"strings"

	gojsonnet "github.com/google/go-jsonnet"
	"github.com/google/go-jsonnet/ast"
	"github.com/google/go-jsonnet/toolutils"

	"github.com/fitout-dev/fitout/internal/render/input"
)

const (
	guarded     = "parseYaml"
	checkNative = "fitout.checkYaml"
	// guardedStd may use no variable but std: it takes the place of one.
	guardedStd = `{ parseYaml(str): std.parseYaml(std.native("` + checkNative + `")(str)) }`
)

// guard makes each std.parseYaml below node check its argument against the
// limits first. go-jsonnet offers no way to replace a built-in, and this one
// would fill all of the worker's memory before an alias bomb was refused.
func guard(node ast.Node) error {
	if index, ok := node.(*ast.Index); ok {
		target, _ := index.Target.(*ast.Var)
		field, _ := index.Index.(*ast.LiteralString)
		if target != nil && target.Id == "std" && field != nil && field.Value == guarded {
			var err error
			index.Target, err = gojsonnet.SnippetToAST(embeddedScheme+"std", guardedStd)
			return err
		}
	}
	children := toolutils.Children(node)
	if object, ok := node.(*ast.DesugaredObject); ok {
		children = append(children, object.Asserts...) // which Children leaves out
	}
	for _, child := range children {
		if err := guard(child); err != nil {
			return err
		}
	}
	return nil
}

// checkYAML returns its argument unless that is YAML beyond the limits. What
// else is wrong with it is for std.parseYaml to judge.
func checkYAML(args []any) (any, error) {
	if text, ok := args[0].(string); ok {
		_, err := parseYAML([]string{text})
		if _, tooLarge := errors.AsType[input.LimitError](err); tooLarge {
			return nil, err
		}
	}
	return args[0], nil
}

// A guardingImporter applies guard to imported code, in the VM's cache of
// parsed files.
type guardingImporter struct {
	gojsonnet.Importer
	vm   *gojsonnet.VM
	seen map[string]bool
}

// Import implements [gojsonnet.Importer].
func (g *guardingImporter) Import(from, path string) (contents gojsonnet.Contents, foundAt string, err error) {
	contents, foundAt, err = g.Importer.Import(from, path)
	if err != nil || g.seen[foundAt] {
		return contents, foundAt, err
	}
	g.seen[foundAt] = true // ImportAST comes back here
	if strings.Contains(contents.String(), guarded) {
		// What does not parse may be wanted as a string. If not, the VM says so.
		if root, _, _ := g.vm.ImportAST(from, path); root != nil {
			err = guard(root)
		}
	}
	return contents, foundAt, err
}
