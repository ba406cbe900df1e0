// Package manifest finds the Kubernetes objects in YAML and JSON streams and in
// the output of a program.
//
// Any value may be part of a Secret, so errors give lines, keys and paths, and
// never a value.
package manifest

import (
	"context"
	"fmt"

	"github.com/fitout-dev/fitout/internal/object"
	"github.com/fitout-dev/fitout/internal/render/input"
)

// Read returns the objects of a YAML or JSON stream, in order. Each document
// is an object or a list of them.
func Read(ctx context.Context, text input.File, budget *input.Budget) ([]object.Object, error) {
	documents, err := Decode(ctx, text, budget)
	if err != nil {
		return nil, err
	}
	var w walker
	for _, d := range documents {
		w.position = fmt.Sprintf("%s:%d", text.Name, d.Line)
		if err := w.walk(d.Value, "", objectsOnly); err != nil {
			return nil, err
		}
	}
	return w.objects, nil
}

// ReadOutput returns the objects in the JSON that a program evaluated to, where
// maps and arrays may group them to any depth.
func ReadOutput(output input.File, budget *input.Budget) ([]object.Object, error) {
	if err := budget.Spend(len(output.Data), 0); err != nil {
		return nil, fmt.Errorf("%s: %w", output.Name, err)
	}
	value, _, err := decodeJSONValue(output.Data, budget)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", output.Name, err)
	}
	w := walker{position: output.Name}
	if err := w.walk(value, "", objectsAndGroups); err != nil {
		return nil, err
	}
	return w.objects, nil
}
