package testcluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// A processGroup runs programs that cannot outlive this process.
//
// Its leader is a shell that reads from a pipe and then kills the group. The
// kernel closes our end of the pipe however we end, be it by a panic or by
// SIGKILL. Pdeathsig would do as much, but only on Linux. A group of their own
// also keeps Ctrl-C from the programs, so that we can stop in good order.
type processGroup struct {
	dir      string
	leader   *exec.Cmd
	lifeline io.Closer
	members  []*process
}

// newProcessGroup returns a group whose programs run in dir and log there.
func newProcessGroup(dir string) (*processGroup, error) {
	leader := exec.Command("/bin/sh", "-c", "read -r _; kill -s KILL -- -$$")
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := leader.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := leader.Start(); err != nil {
		return nil, err
	}
	return &processGroup{dir: dir, leader: leader, lifeline: lifeline}, nil
}

func (g *processGroup) start(program string, args ...string) (*process, error) {
	name := filepath.Base(program)
	p := &process{
		name: name,
		log:  filepath.Join(g.dir, name+".log"),
		cmd:  exec.Command(program, args...),
		done: make(chan struct{}),
	}
	log, err := os.Create(p.log)
	if err != nil {
		return nil, err
	}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = g.dir, log, log
	// Empty, not nil: the user's proxy and cluster settings must not leak in.
	p.cmd.Env = []string{}
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.leader.Process.Pid}
	if err := p.cmd.Start(); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	go func() {
		defer close(p.done)
		_ = p.cmd.Wait() // reap reads the outcome from ProcessState.
	}()
	g.members = append(g.members, p)
	return p, log.Close()
}

// await polls until ready, which is a check on p, returns nil. It gives up as
// soon as any program of the group ends, and blames that one.
func (g *processGroup) await(ctx context.Context, p *process, ready func(context.Context) error) error {
	var notReady error
	err := wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		if err := g.reap(); err != nil {
			return false, err
		}
		// Whoever won a race for our port may accept and never answer.
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		notReady = ready(ctx)
		return notReady == nil, nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return p.explain(fmt.Errorf("is not ready in time: %w", errors.Join(err, notReady)))
	}
	return err
}

// reap drops the programs that have ended, and returns an error for each.
func (g *processGroup) reap() error {
	var errs []error
	g.members = slices.DeleteFunc(g.members, func(p *process) bool {
		select {
		case <-p.done:
			errs = append(errs, p.explain(fmt.Errorf("ended (%s)", p.cmd.ProcessState)))
			return true
		default:
			return false
		}
	})
	return errors.Join(errs...)
}

// kill ends every program and waits for it. No data is worth a graceful
// shutdown, for which the API server waits on its open watches.
func (g *processGroup) kill() error {
	err := errors.Join(g.reap(), g.lifeline.Close())
	// These fail only for a process that has just ended. Killing by hand keeps
	// the wait finite even if the leader is gone.
	for _, p := range g.members {
		_ = p.cmd.Process.Kill()
		<-p.done
	}
	_ = g.leader.Wait() // It ends by its own SIGKILL.
	return err
}

type process struct {
	name string
	log  string // path
	cmd  *exec.Cmd
	done chan struct{} // closed once cmd.ProcessState is set
}

// explain adds the end of the log to err, because the log may be in a temporary
// folder that is about to go.
func (p *process) explain(err error) error {
	return fmt.Errorf("%s %w; its log ends:\n%s", p.name, err, p.logTail())
}

func (p *process) logTail() string {
	content, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(content)), "\n")
	return "\t" + strings.Join(lines[max(0, len(lines)-15):], "\n\t")
}
