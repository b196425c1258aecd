//go:build unix

package process

import (
	"context"
	"io"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Group is a program that leads a POSIX session, with all that it starts there.
type Group struct {
	session int
	exited  chan struct{}
	exit    Exit
	ending  sync.Once
}

// Cmd returns the command, set to run in a new session, for Start.
func (c Command) Cmd() *exec.Cmd {
	cmd := exec.Command(c.Path, c.Args...)
	cmd.Env, cmd.Dir = c.Env, c.Dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// Start starts what Command.Cmd returned.
func Start(cmd *exec.Cmd) (*Group, error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	g := &Group{session: cmd.Process.Pid, exited: make(chan struct{})}
	go func() {
		defer close(g.exited)
		_ = cmd.Wait() // the status says all that matters
		g.exit = Exit{Code: cmd.ProcessState.ExitCode()}
		if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			g.exit = Exit{Signal: int(status.Signal())}
		}
	}()
	return g, nil
}

// Owns reports whether a process belongs to the group.
func (g *Group) Owns(pid int) bool {
	session, err := unix.Getsid(pid)
	return pid > 0 && err == nil && session == g.session
}

// End sends a hang-up to the group's processes, kills those that remain after
// grace, and returns when they are gone.
func (g *Group) End(grace time.Duration) {
	g.ending.Do(func() {
		started := time.Now()
		members := g.members()
		signalAll(members, unix.SIGHUP)
		signalAll(members, unix.SIGCONT) // a stopped process would not see the hang-up
		for len(members) > 0 && time.Since(started) < grace+killTimeout {
			time.Sleep(pollInterval)
			members = g.members()
			if time.Since(started) > grace {
				signalAll(members, unix.SIGKILL)
			}
		}
	})
}

// members walks the process table, because no call signals a whole session and a
// shell puts each job in a process group of its own.
func (g *Group) members() []int {
	return slices.DeleteFunc(allProcesses(), func(pid int) bool { return !g.Owns(pid) || isZombie(pid) })
}

func signalAll(pids []int, signal unix.Signal) {
	for _, pid := range pids {
		_ = unix.Kill(pid, signal) // it may have just exited
	}
}

// Run runs a program with no terminal. When it exits or ctx ends, all else
// in its group is ended too.
func Run(ctx context.Context, command Command, stdin io.Reader, stdout, stderr io.Writer) (Exit, error) {
	cmd := command.Cmd()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, stderr
	cmd.WaitDelay = HangUpGrace // something that it started may keep the pipes open
	g, err := Start(cmd)
	if err != nil {
		return Exit{}, err
	}
	select {
	case <-g.exited:
	case <-ctx.Done():
		err = ctx.Err()
	}
	g.End(HangUpGrace)
	return g.Wait(), err
}
