package jsonnet

import (
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// workerEnv is set in the environment of a worker.
	workerEnv = "FITOUT_JSONNET_WORKER"
	// outOfMemory is what the Go runtime says too when the system refuses it.
	outOfMemory = "out of memory"
)

// A request is all that a worker reads from its standard input.
type request struct {
	Job    Job
	Limits limits
}

// A reply is one message on a worker's standard output, with one field set.
// Outputs come in the order of the programs, and an Error is the last reply.
type reply struct {
	Trace  []byte
	Output []byte
	Error  string
}

// A worker takes over here and not in main, so that every executable that can
// start one can also be one, test binaries included.
func init() {
	if os.Getenv(workerEnv) == "" {
		return
	}
	if err := work(); err != nil {
		quit(err.Error())
	}
	os.Exit(0)
}

func work() error {
	var req request
	if err := gob.NewDecoder(os.Stdin).Decode(&req); err != nil {
		return fmt.Errorf("%s is for fitout's own use; unset it: %w", workerEnv, err)
	}
	// Ctrl-C reaches both processes. Dying of it first would look like a crash.
	signal.Ignore(os.Interrupt)
	debug.SetMaxStack(req.Limits.StackBytes)
	go quitAbove(req.Limits.MemoryBytes)
	go quitWithParent()

	replies := gob.NewEncoder(os.Stdout)
	e, err := newEvaluator(req.Job, traceWriter{replies})
	if err != nil {
		return replies.Encode(reply{Error: err.Error()})
	}
	for _, program := range req.Job.Programs {
		output, err := e.evaluate(program)
		if err != nil {
			return replies.Encode(reply{Error: err.Error()})
		}
		if err := replies.Encode(reply{Output: []byte(output)}); err != nil {
			return err
		}
	}
	return nil
}

// quitAbove ends the process once its heap passes limit. It polls, because Go's
// own memory limit is only advice and rlimits differ from system to system.
func quitAbove(limit uint64) {
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for range time.Tick(10 * time.Millisecond) {
		if metrics.Read(heap); heap[0].Value.Uint64() > limit {
			quit(outOfMemory)
		}
	}
}

func quitWithParent() {
	_, _ = io.Copy(io.Discard, os.Stdin) // however it ends, nobody is listening
	quit("the parent process is gone")
}

func quit(reason string) {
	fmt.Fprintln(os.Stderr, reason)
	os.Exit(1)
}

// A traceWriter sends what std.trace prints as replies. Standard error is kept
// for the runtime, so that a crash can be told from a trace.
type traceWriter struct {
	replies *gob.Encoder
}

func (w traceWriter) Write(p []byte) (int, error) {
	if err := w.replies.Encode(reply{Trace: p}); err != nil {
		return 0, err
	}
	return len(p), nil
}
