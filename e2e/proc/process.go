// Package proc starts, watches and ends the programs that the harness runs.
package proc

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// stopGrace is how long a program may take over a clean exit. A Gateway on a
	// busy machine needs several seconds.
	stopGrace = 20 * time.Second
	// pipeGrace bounds the wait for a descendant that keeps the output pipe open.
	pipeGrace = time.Second
	// tailLines is how much of a program's output goes into an error.
	tailLines = 40
)

// Process is a running program in a process group of its own, so that Ctrl-C
// reaches the harness alone and the harness decides the order of shutdown.
type Process struct {
	cmd  *exec.Cmd
	log  lockedBuffer
	done chan struct{}
	err  error // set before done is closed

	killed sync.Once
}

// Start starts cmd. What it prints is kept, unless cmd already directs it elsewhere.
func Start(cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, done: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.log
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.log
	}
	cmd.WaitDelay = pipeGrace
	leadGroup(cmd)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		p.err = cmd.Wait()
		close(p.done)
	}()
	return p, nil
}

// Pid is the process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Done is closed when the program has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Log is all that the program has printed.
func (p *Process) Log() string { return p.log.String() }

// Tail is the end of Log.
func (p *Process) Tail() string { return tail(p.Log()) }

// Wait returns how the program exited.
func (p *Process) Wait(ctx context.Context) error {
	select {
	case <-p.done:
		return p.err
	case <-ctx.Done():
		return fmt.Errorf("%s is still running: %w", describe(p.cmd), context.Cause(ctx))
	}
}

// Until is the function Until, cut short if the program exits. Its error ends
// with what the program printed last.
func (p *Process) Until(ctx context.Context, check func() error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { cancel(fmt.Errorf("exited (%w)", p.Wait(ctx))) }()
	if err := Until(ctx, check); err != nil {
		return fmt.Errorf("%s: %w\n%s", describe(p.cmd), err, p.Tail())
	}
	return nil
}

// WaitLog waits for the program to print something that matches the regular
// expression, and returns the first match with its groups.
func (p *Process) WaitLog(ctx context.Context, pattern string) ([]string, error) {
	expression := regexp.MustCompile(pattern)
	var match []string
	err := p.Until(ctx, func() error {
		match = expression.FindStringSubmatch(p.Log())
		if match == nil {
			return fmt.Errorf("nothing printed matches %q", pattern)
		}
		return nil
	})
	return match, err
}

// Stop asks the program to exit, as a service manager would, then kills what is
// left of its group. It returns how the program exited.
func (p *Process) Stop() error {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // fails only when there is nothing to ask
	select {
	case <-p.done:
	case <-time.After(stopGrace):
	}
	p.Kill()
	return p.err
}

// Kill ends the program and its group at once.
func (p *Process) Kill() {
	p.killed.Do(func() { killGroup(p.cmd.Process) }) // later the number may be another group's
	<-p.done
}

// Output runs cmd to its end and returns its standard output. An error carries
// what the program said.
func Output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, pipeGrace
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%s: %w\n%s", describe(cmd), err, tail(stdout.String()+stderr.String()))
	}
	return stdout.String(), nil
}

// describe names a command by its first words, which leaves out secrets and codes.
func describe(cmd *exec.Cmd) string {
	words := []string{filepath.Base(cmd.Path)}
	for _, arg := range cmd.Args[1:] {
		if strings.HasPrefix(arg, "-") {
			break
		}
		words = append(words, arg)
	}
	return strings.Join(words, " ")
}

func tail(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
