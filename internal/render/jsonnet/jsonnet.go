// Package jsonnet evaluates Jsonnet programs with kubecfg's import rules, native
// functions and libraries.
//
// Evaluation runs in a worker: a second process of the same executable. Within
// one process go-jsonnet cannot be cancelled or held to any amount of memory,
// and it recurses without bound in its parser, in tailstrict calls and in
// comparisons, where a Go stack overflow cannot be recovered from.
package jsonnet

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/fitout-dev/fitout/internal/render/input"
)

// A Job is a set of programs and the inputs that they share.
type Job struct {
	// Programs are named by their paths, to which their imports are relative.
	Programs []input.File
	// JPath lists the folders searched for imports. The first wins.
	JPath []string
	// Ext and TLA are the external variables and top-level arguments.
	Ext, TLA map[string]Variable
}

// A Variable is a value given to a program from outside.
type Variable struct {
	Value string
	// Code says that Value is Jsonnet and not a plain string.
	Code bool
	// File is where Value was read from, if anywhere.
	File string
}

// limits bound one Job.
type limits struct {
	Time        time.Duration
	MemoryBytes uint64
	StackBytes  int
}

// defaultLimits leave a deep stack because std.format makes a tailstrict call
// for each character of its format string.
var defaultLimits = limits{Time: 2 * time.Minute, MemoryBytes: 2 << 30, StackBytes: 512 << 20}

// Evaluate returns the JSON that each program evaluates to, by the program's
// name. The output of std.trace goes to trace, unless that is nil.
func Evaluate(ctx context.Context, job Job, trace io.Writer) (map[string][]byte, error) {
	return supervise(ctx, request{job, defaultLimits}, trace)
}

// supervise runs a worker, and words the ways in which it can end early.
func supervise(ctx context.Context, req request, trace io.Writer) (map[string][]byte, error) {
	limited, cancel := context.WithTimeout(ctx, req.Limits.Time)
	defer cancel()
	var stderr bytes.Buffer
	cmd, replies, err := startWorker(limited, req, &stderr)
	if err != nil {
		return nil, fmt.Errorf("starting the Jsonnet evaluator: %w", err)
	}
	outputs, failure := receive(replies, req.Job.Programs, trace)
	exit := cmd.Wait()
	switch {
	case len(outputs) == len(req.Job.Programs):
		return outputs, nil
	case failure != "":
		return nil, errors.New(failure)
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}

	program := req.Job.Programs[len(outputs)].Name
	switch crash := stderr.String(); {
	case limited.Err() != nil:
		return nil, fmt.Errorf("%s: evaluation took longer than the limit of %v; look for a function that repeats its work, or split the program",
			program, req.Limits.Time)
	case strings.Contains(crash, "stack overflow"):
		return nil, fmt.Errorf("%s: recursion or nesting is too deep; look for a tailstrict function that never returns, or a value that contains itself",
			program)
	case strings.Contains(crash, outOfMemory):
		return nil, fmt.Errorf("%s: evaluation needs more than the limit of %d MiB of memory; look for a huge range or a value that keeps doubling",
			program, req.Limits.MemoryBytes>>20)
	}
	return nil, fmt.Errorf("%s: the Jsonnet evaluator stopped (%w); check that the machine has memory to spare", program, exit)
}

// startWorker starts a worker on req. The worker is killed when ctx ends.
func startWorker(ctx context.Context, req request, stderr io.Writer) (*exec.Cmd, io.Reader, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	cmd := exec.CommandContext(ctx, self)
	cmd.Env = append(os.Environ(), workerEnv+"=1")
	cmd.Stderr = stderr
	// The pipe stays open until Wait, so its end tells the worker that we died.
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, nil, err
	}
	// This fails only if the worker is gone, and Wait says why.
	_ = gob.NewEncoder(stdin).Encode(req)
	return cmd, stdout, nil
}

// receive reads replies until the worker ends. It returns the outputs that
// arrived, and the message of the program that failed, if one did.
func receive(replies io.Reader, programs []input.File, trace io.Writer) (outputs map[string][]byte, failure string) {
	outputs = make(map[string][]byte, len(programs))
	decoder := gob.NewDecoder(replies)
	// However the replies break off, the worker's exit tells the cause better.
	for r := (reply{}); decoder.Decode(&r) == nil; r = (reply{}) {
		switch {
		case r.Error != "":
			failure = r.Error
		case r.Output != nil:
			outputs[programs[len(outputs)].Name] = r.Output
		case trace != nil:
			_, _ = trace.Write(r.Trace) // a lost trace is no reason to fail
		}
	}
	return outputs, failure
}
