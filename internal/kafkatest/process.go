package kafkatest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// Process is a child that cannot outlive this program.
type Process struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
	err    error
}

// Spawn starts a command, whose output is appended to the file log.
func Spawn(log, name string, args ...string) (*Process, error) {
	out, err := os.OpenFile(log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	p := &Process{cmd: exec.Command(name, args...), log: log, exited: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = out, out
	// In a group of its own it misses Ctrl-C, and so is not taken for crashed.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(p.exited)
		p.err = p.cmd.Wait()
	}()
	return p, nil
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Log returns the log file, or nothing if it cannot be read.
func (p *Process) Log() string {
	log, _ := os.ReadFile(p.log)
	return string(log)
}

// Signal does nothing to a process that has exited.
func (p *Process) Signal(s syscall.Signal) { _ = p.cmd.Process.Signal(s) }

// Kill returns once the process is gone.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Terminate asks the process to stop, and waits for it.
func (p *Process) Terminate(ctx context.Context) error {
	p.Signal(syscall.SIGTERM)
	return p.Wait(ctx)
}

// Wait returns an error unless the process exits with status 0.
func (p *Process) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return fmt.Errorf("waiting for an exit: %w; see %s", context.Cause(ctx), p.log)
	case <-p.exited:
	}
	if p.err != nil {
		return p.Alive()
	}
	return nil
}

// Alive returns an error, with the end of the log, if the process has exited.
func (p *Process) Alive() error {
	select {
	case <-p.exited:
		log := p.Log()
		return fmt.Errorf("%s ended with %s; %s ends:\n%s", p.cmd.Args[0], p.cmd.ProcessState, p.log, log[max(0, len(log)-2000):])
	default:
		return nil
	}
}

// Patience bounds every wait. Only a failure takes that long.
const Patience = 2 * time.Minute

// Await calls check until it returns nil. Each call has a few seconds, since a
// paused broker never answers.
func Await(ctx context.Context, what string, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	for {
		attempt, cancel := context.WithTimeout(ctx, 5*time.Second)
		err := check(attempt)
		cancel()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting until %s: %w; last seen: %w", what, context.Cause(ctx), err)
		case <-time.After(100 * time.Millisecond):
		}
	}
}
