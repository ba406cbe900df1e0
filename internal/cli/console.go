package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/fitout-dev/fitout/addon"
)

// A console prints results to standard output and progress to standard error.
// On a terminal, what is awaited stays below the rest and is redrawn in place.
type console struct {
	stdout, stderr stream

	mu      sync.Mutex
	failed  error // the first failure to write a result
	waiting waitList
}

func newConsole(stdout, stderr *os.File) *console {
	return &console{stdout: newStream(stdout, isTerminal(stdout)), stderr: newStream(stderr, isTerminal(stderr))}
}

// close clears what is awaited, and returns the first failure to write a result.
func (c *console) close() error {
	c.showWaiting(nil)
	c.waiting.animator.Wait()
	return c.failed
}

func (c *console) printStdout(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	_, err := io.WriteString(c.stdout.file, text)
	c.failed = cmp.Or(c.failed, err)
}

func (c *console) printStderr(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	c.write(text)
}

// write writes to standard error, where a failure cannot be reported.
func (c *console) write(text string) { _, _ = io.WriteString(c.stderr.file, text) }

// data returns standard output for JSON and YAML, which have their own escapes.
func (c *console) data() io.Writer { return c.stdout.file }

// traces returns a writer for a Jsonnet program's own messages.
func (c *console) traces() io.Writer { return traceWriter{c} }

type traceWriter struct{ *console }

func (w traceWriter) Write(p []byte) (int, error) {
	w.printStderr(w.stderr.paint(plain, string(p)))
	return len(p), nil
}

func (c *console) progress() addon.Progress {
	return addon.Progress{
		Changed: func(change addon.Change) { c.printStdout(c.stdout.changeLine(change, done)) },
		Waiting: c.showWaiting,
		Noticed: c.printNotice,
	}
}

func (c *console) printNotice(text string) {
	c.printStderr(c.stderr.paint(cyan, "note:") + " " + c.stderr.paint(plain, text) + "\n")
}

func (c *console) printError(err error) {
	lines := strings.FieldsFunc(strings.TrimSpace(err.Error()), func(r rune) bool { return r == '\n' })
	text := strings.Join(lines, "\n  ")
	c.printStderr(c.stderr.paint(red, "error:") + " " + c.stderr.paint(plain, text) + "\n")
}

// printPlan lists the outcomes of a dry run.
func (c *console) printPlan(name string, result *addon.Result) {
	for _, change := range result.Changes {
		c.printStdout(c.stdout.changeLine(change, planned))
	}
	c.printTally(name, result)
}

func (c *console) printTally(name string, result *addon.Result) {
	c.printStderr(fmt.Sprintf("%s: %s (dry run)\n", c.stderr.paint(bold, name), tally(result, planned)))
}

func (c *console) printSummary(title string, result *addon.Result, took time.Duration) {
	c.showWaiting(nil)
	health := ""
	if result.Health != "" {
		health = "; " + c.stderr.paint(healthStyle(result.Health), string(result.Health))
	}
	c.printStderr(fmt.Sprintf("%s: %s%s (%.1fs)\n", c.stderr.paint(bold, title), tally(result, done), health, took.Seconds()))
}
