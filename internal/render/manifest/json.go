package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"sigs.k8s.io/json"

	"github.com/fitout-dev/fitout/internal/render/input"
)

// A jsonSyntaxError says that text is not JSON. It may still be YAML.
type jsonSyntaxError struct {
	offset int
	cause  string
}

func (e *jsonSyntaxError) Error() string {
	return "invalid JSON: " + e.cause + "; check the commas, quotes and brackets"
}

// decodeJSON decodes the values that follow each other in s.
func (s section) decodeJSON(budget *input.Budget) ([]Document, error) {
	var documents []Document
	advance := func(n int) {
		s.line += bytes.Count(s.text[:n], []byte("\n"))
		s.text = s.text[n:]
	}
	for {
		advance(len(s.text) - len(bytes.TrimLeft(s.text, whitespace)))
		if len(s.text) == 0 {
			return documents, nil
		}
		if len(documents) == maxDocuments {
			return nil, errTooManyDocuments
		}
		value, length, err := decodeJSONValue(s.text, budget)
		if err != nil {
			if syntax, ok := errors.AsType[*jsonSyntaxError](err); ok {
				advance(syntax.offset)
			}
			return nil, &lineError{s.line, err}
		}
		documents = append(documents, Document{s.line, value})
		advance(length)
	}
}

// decodeJSONValue decodes the value at the start of text and returns its length.
func decodeJSONValue(text []byte, budget *input.Budget) (value any, length int, err error) {
	size := measureJSON(text)
	if size.depth > maxDepth {
		return nil, 0, errTooDeep
	}
	if err := budget.Spend(0, size.values); err != nil {
		return nil, 0, err
	}
	duplicates, err := json.UnmarshalStrict(text[:size.bytes], &value, json.DisallowDuplicateFields)
	if isSyntax, offset := json.SyntaxErrorOffset(err); isSyntax {
		return nil, 0, &jsonSyntaxError{max(int(offset)-1, 0), withoutCharacter(err.Error())}
	}
	if err != nil {
		// Nothing else fails to fit an `any`, and err would quote the number.
		return nil, 0, errors.New("a number is too large; put it in quotes")
	}
	if len(duplicates) > 0 {
		return nil, 0, fmt.Errorf("%w; remove one", duplicates[0])
	}
	return value, size.bytes, nil
}

// measureJSON finds the end of the map or list at the start of text, and its
// size, before any memory is spent on it. Syntax is left to the parser.
func measureJSON(text []byte) extent {
	size := extent{bytes: len(text), values: 1}
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == ',':
			size.values++
		case c == '{' || c == '[':
			depth++
			size.values++
			size.depth = max(size.depth, depth)
		case c == '}' || c == ']':
			if depth--; depth <= 0 {
				size.bytes = i + 1
				return size
			}
		}
	}
	return size
}

// withoutCharacter drops the 'x' from "invalid character 'x' after object key".
func withoutCharacter(message string) string {
	if rest, ok := strings.CutPrefix(message, "invalid character '"); ok {
		_, context, _ := strings.Cut(rest[1:], "'")
		return "unexpected character " + strings.TrimLeft(context, "' ")
	}
	return message
}
