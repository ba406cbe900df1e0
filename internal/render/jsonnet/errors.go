package jsonnet

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	gojsonnet "github.com/google/go-jsonnet"
	"github.com/google/go-jsonnet/ast"

	"github.com/fitout-dev/fitout/internal/render/manifest"
)

const (
	// maxCallers is how many positions a message gives beyond the first.
	maxCallers = 3
	// maxSteps is how much of a path into the output a message gives.
	maxSteps = 12
)

// syntaxError words an error of the parser.
func syntaxError(file string, err error) error {
	if e, ok := parseSyntaxError(err.Error()); ok {
		return fmt.Errorf("%s:%s: %s", e.file, e.lineColumn, reword(e.cause))
	}
	// What follows the first line of a crash is a Go stack trace.
	cause, _, _ := strings.Cut(reword(strings.TrimSpace(err.Error())), "\n")
	return fmt.Errorf("%s: %s", file, cause)
}

type syntaxFault struct {
	file, lineColumn, cause string
}

// parseSyntaxError splits "file:1:2-5 cause" or "file:(1:2)-(3:4) cause". The
// syntax error of an imported file reaches us only as such text.
func parseSyntaxError(message string) (syntaxFault, bool) {
	m := regexp.MustCompile(`(?s)^([^\n]+?):\(?(\d+:\d+)(?:-\d+|\)-\(\d+:\d+\))? (.*)`).FindStringSubmatch(message)
	if m == nil {
		return syntaxFault{}, false
	}
	return syntaxFault{file: m[1], lineColumn: m[2], cause: m[3]}, true
}

// explain words an error of evaluation: the innermost position in the user's own
// code, the cause, the place in the output, and a few callers.
func (e *evaluator) explain(file string, root ast.Node, err error) error {
	failure, ok := errors.AsType[gojsonnet.RuntimeError](err)
	if !ok {
		return syntaxError(file, err)
	}
	steps := outputSteps(failure.StackTrace)
	positions := userPositions(failure.StackTrace)
	cause := failure.Msg
	if syntax, ok := parseSyntaxError(cause); ok && e.importer.hasLoaded(syntax.file) {
		positions, cause = slices.Insert(positions, 0, syntax.file+":"+syntax.lineColumn), syntax.cause
	}
	if len(positions) == 0 {
		// Evaluation is lazy: a library's assertion runs while the output is
		// printed, when none of the user's code is on the stack.
		positions = []string{e.locate(file, root, steps)}
	}

	lines := []string{positions[0] + ": " + reword(cause)}
	if len(steps) > 0 {
		lines = append(lines, "while rendering "+pathOf(steps))
	}
	for _, caller := range positions[1:min(len(positions), 1+maxCallers)] {
		lines = append(lines, "from "+caller)
	}
	return errors.New(strings.Join(lines, "\n  "))
}

// userPositions returns the lines of a trace that are in the user's own code,
// innermost first and each once.
func userPositions(trace []gojsonnet.TraceFrame) []string {
	type line struct {
		file   ast.DiagnosticFileName
		number int
	}
	var positions []string
	seen := make(map[line]bool)
	for _, frame := range slices.Backward(trace) {
		if !isUsers(frame.Loc) {
			continue
		}
		if l := (line{frame.Loc.File.DiagnosticFileName, frame.Loc.Begin.Line}); !seen[l] {
			seen[l] = true
			positions = append(positions, positionOf(frame.Loc))
		}
	}
	return positions
}

func isUsers(loc ast.LocationRange) bool {
	if !loc.IsSet() || loc.File == nil {
		return false
	}
	name := string(loc.File.DiagnosticFileName)
	return name != "" && name != "<std>" && !strings.HasPrefix(name, embeddedScheme)
}

func positionOf(loc ast.LocationRange) string {
	return fmt.Sprintf("%s:%d:%d", loc.File.DiagnosticFileName, loc.Begin.Line, loc.Begin.Column)
}

// A step leads into a value: to a field, or else to an array's element.
type step struct {
	isField bool
	field   string
	index   int
}

// outputSteps returns the place in the output that was being printed. go-jsonnet
// records it as frames without a position, at the start of the trace.
func outputSteps(trace []gojsonnet.TraceFrame) []step {
	var steps []step
	for _, frame := range trace {
		if frame.Loc.IsSet() {
			break
		}
		note := frame.Loc.FileName
		if field, err := strconv.Unquote(strings.TrimPrefix(note, "Field ")); err == nil {
			steps = append(steps, step{isField: true, field: field})
		} else if index, err := strconv.Atoi(strings.TrimPrefix(note, "Array element ")); err == nil {
			steps = append(steps, step{index: index})
		}
	}
	return steps
}

func pathOf(steps []step) string {
	var path manifest.Path
	for i, s := range steps {
		switch {
		case i == maxSteps:
			return string(path) + "..."
		case s.isField:
			path = path.Field(s.field)
		default:
			path = path.Index(s.index)
		}
	}
	return string(path)
}
