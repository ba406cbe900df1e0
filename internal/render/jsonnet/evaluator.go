package jsonnet

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	gojsonnet "github.com/google/go-jsonnet"
	"github.com/google/go-jsonnet/ast"

	"github.com/fitout-dev/fitout/internal/render/input"
)

// maxCalls is four times go-jsonnet's default, which recursion over a long list
// or string reaches too easily.
const maxCalls = 2000

// An evaluator runs programs in this process, with no limit on time or memory.
type evaluator struct {
	vm       *gojsonnet.VM
	importer *importer
}

func newEvaluator(job Job, trace io.Writer) (*evaluator, error) {
	vm := gojsonnet.MakeVM()
	vm.MaxStack = maxCalls
	vm.SetTraceOut(trace)
	im := newImporter(job.JPath)
	vm.Importer(&guardingImporter{Importer: im, vm: vm, seen: make(map[string]bool)})
	for _, native := range natives() {
		vm.NativeFunction(native)
	}
	if err := bind(job.Ext, vm.ExtVar, vm.ExtCode, vm.ExtNode); err != nil {
		return nil, err
	}
	if err := bind(job.TLA, vm.TLAVar, vm.TLACode, vm.TLANode); err != nil {
		return nil, err
	}
	return &evaluator{vm, im}, nil
}

func bind(variables map[string]Variable, setString, setCode func(name, value string), setNode func(string, ast.Node)) error {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		switch v := variables[name]; {
		case !v.Code:
			setString(name, v.Value)
		case v.File == "":
			setCode(name, v.Value)
		default:
			// Only a node remembers its file, which imports are relative to.
			node, err := parse(v.File, v.Value)
			if err != nil {
				return err
			}
			setNode(name, node)
		}
	}
	return nil
}

func parse(file, code string) (ast.Node, error) {
	root, err := gojsonnet.SnippetToAST(file, code)
	if err != nil {
		return nil, syntaxError(file, err)
	}
	if strings.Contains(code, guarded) {
		return root, guard(root)
	}
	return root, nil
}

func (e *evaluator) evaluate(program input.File) (string, error) {
	root, err := parse(program.Name, string(program.Data))
	if err != nil {
		return "", err
	}
	output, err := e.vm.Evaluate(root)
	if err != nil {
		return "", e.explain(program.Name, root, err)
	}
	if len(output) > input.MaxTotalBytes {
		return "", fmt.Errorf("%s: the output is larger than the limit of %d MiB; split the program", program.Name, input.MaxTotalBytes>>20)
	}
	return output, nil
}
