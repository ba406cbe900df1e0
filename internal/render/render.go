// Package render turns a source, which is a Jsonnet program, a YAML or JSON
// file, a folder of them or standard input, into Kubernetes objects. It needs
// no cluster and no network.
package render

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/fitout-dev/fitout/internal/object"
	"github.com/fitout-dev/fitout/internal/render/input"
	"github.com/fitout-dev/fitout/internal/render/jsonnet"
	"github.com/fitout-dev/fitout/internal/render/manifest"
)

const (
	stdinPath = "-"
	stdinName = "<stdin>"
)

// Options are a source's inputs other than its own files.
type Options struct {
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Trace receives the output of std.trace. Nil discards it.
	Trace io.Writer
	// JPath lists the folders searched for Jsonnet imports. The first wins.
	JPath []string

	// Jsonnet's external variables and top-level arguments, by name.
	ExtStr, ExtCode, TLAStr, TLACode map[string]string
	// The same, with the path of a file in place of each value. A code file's
	// imports are relative to that file.
	ExtStrFile, ExtCodeFile, TLAStrFile, TLACodeFile map[string]string
}

// Source returns the checked objects of the source at path, in the order in
// which it declares them. There may be none.
//
// When ctx ends, Source returns at once. It may then leave a read of
// [Options.Stdin] or a write to [Options.Trace] to finish on its own.
func Source(ctx context.Context, path string, opts Options) ([]object.Object, error) {
	type result struct {
		objects []object.Object
		err     error
	}
	// Neither a read from a pipe nor a parser can be interrupted.
	done := make(chan result, 1)
	go func() {
		objects, err := load(ctx, path, opts)
		done <- result{objects, err}
	}()
	select {
	case r := <-done:
		return r.objects, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func load(ctx context.Context, path string, opts Options) ([]object.Object, error) {
	var budget input.Budget
	files, err := read(ctx, path, opts.Stdin, &budget)
	if err != nil {
		return nil, err
	}
	outputs, err := evaluate(ctx, files, opts, &budget)
	if err != nil {
		return nil, err
	}
	var objects []object.Object
	for _, f := range files {
		var found []object.Object
		if output, evaluated := outputs[f.Name]; evaluated {
			found, err = manifest.ReadOutput(input.File{Name: f.Name, Data: output}, &budget)
		} else {
			found, err = manifest.Read(ctx, f, &budget)
		}
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	if err := refuseOtherTools(objects); err != nil {
		return nil, err
	}
	return object.Unique(objects)
}

// read returns the text of the files that make up the source at path.
func read(ctx context.Context, path string, stdin io.Reader, budget *input.Budget) ([]input.File, error) {
	if path == stdinPath {
		if stdin == nil {
			return nil, errors.New("there is no standard input to read; name a file or a folder")
		}
		raw, err := budget.Read(stdinName, stdin)
		if err != nil {
			return nil, err
		}
		text, err := raw.Text()
		return []input.File{text}, err
	}
	paths, err := list(ctx, path)
	if err != nil {
		return nil, err
	}
	files := make([]input.File, len(paths))
	for i, path := range paths {
		if files[i], err = budget.ReadText(path); err != nil {
			return nil, err
		}
	}
	return files, ctx.Err()
}

// evaluate returns the output of the Jsonnet programs among files, by name.
// They run together, so that the libraries they share are evaluated once.
func evaluate(ctx context.Context, files []input.File, opts Options, budget *input.Budget) (map[string][]byte, error) {
	programs := slices.DeleteFunc(slices.Clone(files), func(f input.File) bool { return !isJsonnet(f.Name) })
	if len(programs) == 0 {
		return nil, nil
	}
	ext, err := variables(budget, "ext", opts.ExtStr, opts.ExtCode, opts.ExtStrFile, opts.ExtCodeFile)
	if err != nil {
		return nil, err
	}
	tla, err := variables(budget, "tla", opts.TLAStr, opts.TLACode, opts.TLAStrFile, opts.TLACodeFile)
	if err != nil {
		return nil, err
	}
	return jsonnet.Evaluate(ctx, jsonnet.Job{Programs: programs, JPath: opts.JPath, Ext: ext, TLA: tla}, opts.Trace)
}
