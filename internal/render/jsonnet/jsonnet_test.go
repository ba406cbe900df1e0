package jsonnet

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/fitout-dev/fitout/internal/render/input"
)

// forever needs neither a deep stack nor much memory.
const forever = `local f(n) = if n == 0 then 1 else f(n - 1) + f(n - 1); f(100)`

func TestWorkerLimits(t *testing.T) {
	short, small, shallow := defaultLimits, defaultLimits, defaultLimits
	short.Time = 100 * time.Millisecond
	small.MemoryBytes = 64 << 20
	shallow.StackBytes = 8 << 20
	for _, tt := range []struct {
		name, code string
		limits     limits
		want       string
	}{
		{"time", forever, short, "evaluation took longer than the limit of 100ms"},
		{"growing memory", `std.makeArray(2e9, function(i) i)`, small, "evaluation needs more than the limit of 64 MiB"},
		{"one huge allocation", `std.range(0, 1e8)`, small, "evaluation needs more than the limit of 64 MiB"},
		{"tailstrict", `local f(n) = f(n + 1) tailstrict; f(0)`, shallow, "recursion or nesting is too deep"},
		{"comparison", `local a = { a: a }; a == a`, shallow, "recursion or nesting is too deep"},
		{"parser", strings.Repeat("[", 50_000), shallow, "recursion or nesting is too deep"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			_, err := supervise(t.Context(), request{Job{Programs: []input.File{program(tt.code)}}, tt.limits}, nil)
			if want := "main.jsonnet: " + tt.want; err == nil || !strings.HasPrefix(err.Error(), want) {
				t.Errorf("got error %v\nwant one that starts with %s", err, want)
			}
		})
	}
}

type cancelOnWrite context.CancelFunc

func (cancel cancelOnWrite) Write(p []byte) (int, error) {
	cancel()
	return len(p), nil
}

// running is a job that traces once it has started, and then never ends.
func running() Job {
	return Job{Programs: []input.File{program(`assert std.trace('started', true); ` + forever)}}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := Evaluate(ctx, running(), cancelOnWrite(cancel)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestWorkerEndsWithItsParent(t *testing.T) {
	var stdin bytes.Buffer
	if err := gob.NewEncoder(&stdin).Encode(request{running(), defaultLimits}); err != nil {
		t.Fatal(err)
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	worker := exec.CommandContext(t.Context(), self)
	worker.Env = append(os.Environ(), workerEnv+"=1")
	worker.Stdin = &stdin // closed after the request, as by a parent's death
	if output, err := worker.CombinedOutput(); err == nil || !bytes.Contains(output, []byte("the parent process is gone")) {
		t.Errorf("got %q, %v", output, err)
	}
}
