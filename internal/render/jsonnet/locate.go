package jsonnet

import (
	gojsonnet "github.com/google/go-jsonnet"
	"github.com/google/go-jsonnet/ast"
)

// maxVisits ends a search through definitions that refer to each other.
const maxVisits = 10_000

// locate returns the position in the user's code that comes closest to defining
// the output at steps. It reads the program and evaluates nothing, so it stops
// short at what is computed.
func (e *evaluator) locate(file string, root ast.Node, steps []step) string {
	l := locator{vm: e.vm, best: file, remaining: len(steps) + 1}
	l.search(root, nil, steps)
	return l.best
}

type locator struct {
	vm        *gojsonnet.VM
	visits    int
	best      string
	remaining int // steps that best falls short by
}

// A scope is a chain of local bindings.
type scope struct {
	binds ast.LocalBinds
	outer *scope
}

func (l *locator) search(node ast.Node, in *scope, steps []step) {
	if l.visits++; l.visits > maxVisits {
		return
	}
	if local, ok := node.(*ast.Local); ok {
		l.search(local.Body, &scope{local.Binds, in}, steps)
		return
	}
	l.note(*node.Loc(), steps)
	switch node := node.(type) {
	case *ast.Binary:
		l.search(node.Right, in, steps) // first, because it overrides
		l.search(node.Left, in, steps)
	case *ast.Function:
		l.search(node.Body, in, steps)
	case *ast.Apply:
		l.search(node.Target, in, steps)
	case *ast.Var:
		l.searchVariable(node.Id, in, steps)
	case *ast.Import:
		if imported, _, err := l.vm.ImportAST(node.Loc().FileName, node.File.Value); err == nil {
			l.search(imported, nil, steps)
		}
	case *ast.Array:
		if len(steps) > 0 && !steps[0].isField && steps[0].index < len(node.Elements) {
			l.search(node.Elements[steps[0].index].Expr, in, steps[1:])
		}
	case *ast.DesugaredObject:
		l.searchObject(node, in, steps)
	}
}

func (l *locator) searchVariable(name ast.Identifier, in *scope, steps []step) {
	for ; in != nil; in = in.outer {
		for _, bind := range in.binds {
			if bind.Variable == name {
				l.search(bind.Body, in, steps)
				return
			}
		}
	}
}

func (l *locator) searchObject(object *ast.DesugaredObject, in *scope, steps []step) {
	if len(steps) == 0 || !steps[0].isField {
		return
	}
	next := steps[0].field
	for _, field := range object.Fields {
		name, ok := field.Name.(*ast.LiteralString)
		switch {
		case !ok:
		case name.Value == next:
			l.note(field.LocRange, steps[1:])
			l.search(field.Body, &scope{object.Locals, in}, steps[1:])
		case name.Value == next+"_":
			// kube.libsonnet derives the list "containers" from "containers_".
			l.note(field.LocRange, steps[1:])
		}
	}
}

func (l *locator) note(loc ast.LocationRange, steps []step) {
	if isUsers(loc) && len(steps) < l.remaining {
		l.best, l.remaining = positionOf(loc), len(steps)
	}
}
