package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fitout-dev/fitout/internal/render/input"
)

// decodeYAML goes through the parser's nodes, not through sigs.k8s.io/yaml as
// kubectl does. That library expands aliases before they can be measured, takes
// an override of a merged key for a duplicate, and quotes values in its errors.
func (s section) decodeYAML(budget *input.Budget) ([]Document, error) {
	if len(s.text) > maxYAMLBytes {
		return nil, &lineError{s.line, input.Limitf("the document is larger than the limit of %d MiB; split it with ---", maxYAMLBytes>>20)}
	}
	roots, err := parseYAML(s.text)
	if err != nil {
		return nil, s.syntaxError(err)
	}
	t := tree{firstLine: s.line}
	documents := make([]Document, len(roots))
	for i, root := range roots {
		size, err := t.measure(root)
		if err != nil {
			return nil, err
		}
		// The text itself was paid for when it was read.
		if err := budget.Spend(max(size.bytes-len(s.text), 0), size.values); err != nil {
			return nil, err
		}
		value, err := t.value(root)
		if err != nil {
			return nil, err
		}
		documents[i] = Document{t.line(root), value}
	}
	return documents, nil
}

// parseYAML reads text to its end, since yaml.Unmarshal ignores whatever
// follows the first document.
func parseYAML(text []byte) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return roots, nil
		case err != nil:
			return nil, err
		}
		roots = append(roots, document.Content...)
	}
}

// syntaxError places and words an error of parseYAML.
//
// The parser names the line on which the enclosing block starts, or the one
// before it, or none. So the fault is found by bisection: it is on the last line
// of the shortest beginning of the text that fails in the same way.
func (s section) syntaxError(err error) error {
	var ends []int
	end := 0
	for line := range bytes.Lines(s.text) {
		end += len(line)
		ends = append(ends, end)
	}
	index := sort.Search(len(ends)-1, func(i int) bool {
		_, partial := parseYAML(s.text[:ends[i]])
		return partial != nil && partial.Error() == err.Error()
	})

	cause := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.HasPrefix(cause, "line ") {
		_, cause, _ = strings.Cut(cause, ": ")
	}
	switch {
	case strings.HasPrefix(cause, "unknown anchor"):
		// The name could be a password that starts with an asterisk.
		err = errors.New("an alias has no anchor in this document; if the value starts with *, put it in quotes")
	case strings.HasPrefix(cause, "exceeded max depth"):
		err = errTooDeep
	default:
		err = fmt.Errorf("invalid YAML: %s; check the indentation (spaces, not tabs) and the quotes", cause)
	}
	return &lineError{s.line + index, err}
}
