package manifest

import (
	"bytes"
	"strings"

	"github.com/fitout-dev/fitout/internal/render/input"
)

const (
	// maxDocuments leaves room for empty documents between the most objects.
	maxDocuments = 200_000

	whitespace    = " \t\r\n"
	byteOrderMark = "\uFEFF"
)

var errTooManyDocuments = input.Limitf("more than the limit of %d documents in one file; split it", maxDocuments)

// A section is the text between two document markers.
type section struct {
	line int // of the file, on which text starts
	text []byte
}

// split cuts a stream at its document markers. That needs no parser, because
// YAML forbids such lines within a document, even in a string.
func split(text []byte) ([]section, error) {
	var sections []section
	start, startLine := 0, 1
	cut := func(end int) {
		// Files that were joined into one stream each bring their own mark.
		body := bytes.TrimPrefix(text[start:end], []byte(byteOrderMark))
		sections = append(sections, section{startLine, body})
	}
	offset, number := 0, 1
	for line := range bytes.Lines(text) {
		if n := markerLength(line); n > 0 {
			if len(sections) == maxDocuments {
				return nil, errTooManyDocuments
			}
			cut(offset)
			start, startLine = offset+n, number
			if line[n-1] == '\n' {
				startLine++
			}
		}
		offset += len(line)
		number++
	}
	cut(len(text))
	return sections, nil
}

// markerLength returns how much of line is a document marker, or 0. A document
// may start on its marker's line.
func markerLength(line []byte) int {
	rest := bytes.TrimPrefix(line, []byte(byteOrderMark))
	if bytes.HasPrefix(rest, []byte("%YAML ")) {
		return len(line)
	}
	if !bytes.HasPrefix(rest, []byte("---")) && !bytes.HasPrefix(rest, []byte("...")) {
		return 0
	}
	rest = rest[len("---"):]
	switch content := bytes.TrimLeft(rest, whitespace); {
	case len(content) == 0 || content[0] == '#':
		return len(line)
	case strings.IndexByte(whitespace, rest[0]) >= 0:
		return len(line) - len(content)
	}
	return 0
}
