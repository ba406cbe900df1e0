package manifest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/fitout-dev/fitout/internal/render/input"
)

const (
	// maxDepth is far beyond the deepest real CRD, which has some 50 levels.
	maxDepth = 200
	// maxYAMLBytes limits a YAML document, which is parsed before its values
	// can be counted, at up to a hundred times its size in memory.
	maxYAMLBytes = 16 << 20
)

var errTooDeep = input.Limitf("nested deeper than the limit of %d levels; flatten it", maxDepth)

// A Document is one value of a stream and the line on which it starts. Its
// numbers are int64 or float64.
type Document struct {
	Line  int
	Value any
}

// A lineError is a fault on a line of the file.
type lineError struct {
	line int
	err  error
}

func (e *lineError) Error() string { return e.err.Error() }
func (e *lineError) Unwrap() error { return e.err }

// Decode returns the documents of a YAML or JSON stream, without the empty ones.
// Of several faults it reports the first.
func Decode(ctx context.Context, text input.File, budget *input.Budget) ([]Document, error) {
	sections, err := split(text.Data)
	if err != nil {
		return nil, inFile(text.Name, err)
	}
	results, err := decodeAll(ctx, sections, budget)
	if err != nil {
		return nil, err
	}
	documents := make([]Document, 0, len(results))
	for _, r := range results {
		if r.err != nil {
			return nil, inFile(text.Name, r.err)
		}
		for _, d := range r.documents {
			if d.Value != nil {
				documents = append(documents, d)
			}
		}
	}
	return documents, nil
}

type result struct {
	documents []Document
	err       error
}

// decodeAll decodes sections in parallel. They are started in order, and none
// after a failure, so the results are complete up to the first error.
func decodeAll(ctx context.Context, sections []section, budget *input.Budget) ([]result, error) {
	var (
		results = make([]result, len(sections))
		next    atomic.Int64
		failed  atomic.Bool
		workers sync.WaitGroup
		// More cores must not multiply the memory that parsing may take.
		inFlight = semaphore.NewWeighted(maxYAMLBytes)
	)
	for range min(runtime.GOMAXPROCS(0), len(sections)) {
		workers.Go(func() {
			for !failed.Load() {
				i := int(next.Add(1) - 1)
				if i >= len(sections) {
					return
				}
				weight := int64(min(len(sections[i].text), maxYAMLBytes))
				if inFlight.Acquire(ctx, weight) != nil {
					return
				}
				documents, err := sections[i].decode(budget)
				inFlight.Release(weight)
				results[i] = result{documents, err}
				if err != nil {
					failed.Store(true)
				}
			}
		})
	}
	workers.Wait()
	return results, ctx.Err()
}

// decode tries JSON before YAML, as kubectl does. The JSON parser is several
// times as fast, and YAML cannot read values that simply follow each other.
func (s section) decode(budget *input.Budget) ([]Document, error) {
	start := bytes.TrimLeft(s.text, whitespace)
	inside := bytes.TrimLeft(start, "{["+whitespace)
	commented := bytes.HasPrefix(inside, []byte("//"))
	if len(inside) == len(start) && !commented {
		return s.decodeYAML(budget)
	}
	documents, jsonErr := s.decodeJSON(budget)
	if _, ok := errors.AsType[*jsonSyntaxError](jsonErr); !ok {
		return documents, jsonErr
	}
	documents, yamlErr := s.decodeYAML(budget)
	switch {
	case yamlErr != nil && commented:
		return nil, &lineError{s.line, errors.New("JSON and YAML have no // comments; remove them, or rename the file to .jsonnet")}
	case yamlErr != nil && bytes.HasPrefix(inside, []byte(`"`)):
		return nil, jsonErr // a quoted first key: it was meant as JSON
	}
	return documents, yamlErr
}

func inFile(name string, err error) error {
	if e, ok := errors.AsType[*lineError](err); ok {
		return fmt.Errorf("%s:%d: %w", name, e.line, err)
	}
	return fmt.Errorf("%s: %w", name, err)
}
