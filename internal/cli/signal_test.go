package cli_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/fitout-dev/fitout/internal/testcluster"
)

// The tests here act on a command while it runs, which a script cannot.

func TestWatch(t *testing.T) {
	cluster := sharedCluster(t)
	t.Parallel()
	start(t, cluster, deployment("1"), "apply", "-n", "watch", "--name", "watched", "-").end(0)

	watch := start(t, cluster, "", "status", "--watch", "watched")
	watch.await("watched: ready (revision 1, 1 object)")
	start(t, cluster, deployment("missing"), "apply", "-n", "watch", "--name", "watched", "--wait=false", "-").end(0)
	watch.await("cannot pull the image registry.example/web:missing")
	start(t, cluster, deployment("2"), "apply", "-n", "watch", "--name", "watched", "-").end(0)
	watch.await("watched: ready (revision 3, 1 object)")
	watch.interrupt()
	watch.end(0)
}

func TestInterruptApply(t *testing.T) {
	cluster := sharedCluster(t)
	t.Parallel()
	args := []string{"apply", "-n", "interrupt", "--name", "interrupted", "-"}
	apply := start(t, cluster, deployment("missing"), args...)
	apply.await("waiting     Deployment interrupt/web: 0 of 1 pods ready: pod web-")
	apply.interrupt()
	apply.await("note: what was written stays; apply again to finish")
	apply.await("error: interrupt")
	apply.end(2)

	again := start(t, cluster, deployment("1"), args...)
	again.end(0)
	if strings.Contains(again.output.String(), "Lease") {
		t.Errorf("the interrupted run kept its Lease:\n%s", &again.output)
	}
}

func deployment(tag string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {
  selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "registry.example/web:%s"}]}}}}`, tag)
}

// A process is a running fitout, with its two outputs joined.
type process struct {
	t      *testing.T
	cmd    *exec.Cmd
	lines  *bufio.Scanner
	output strings.Builder // read so far
}

func start(t *testing.T, cluster *testcluster.Cluster, stdin string, args ...string) *process {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	p := &process{t: t, cmd: cluster.Command(ctx, "fitout", args...)}
	pipe, err := p.cmd.StdoutPipe()
	check(t, err)
	p.cmd.Stdin, p.cmd.Stderr = strings.NewReader(stdin), p.cmd.Stdout
	p.lines = bufio.NewScanner(io.TeeReader(pipe, &p.output))
	check(t, p.cmd.Start())
	return p
}

// await reads up to the next line that contains text.
func (p *process) await(text string) {
	p.t.Helper()
	for p.lines.Scan() {
		if strings.Contains(p.lines.Text(), text) {
			return
		}
	}
	p.t.Fatalf("%s ended without printing %q:\n%s", p.cmd.Args, text, &p.output)
}

func (p *process) interrupt() {
	p.t.Helper()
	check(p.t, p.cmd.Process.Signal(os.Interrupt))
}

func (p *process) end(want int) {
	p.t.Helper()
	for p.lines.Scan() {
		continue // Wait closes the pipe
	}
	if code := exitCode(p.cmd.Wait()); code != want {
		p.t.Fatalf("%s exited with %d, want %d:\n%s", p.cmd.Args, code, want, &p.output)
	}
}
