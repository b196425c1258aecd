//go:build unix

package pty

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

const (
	// killPatience gives up on a process that even SIGKILL cannot end, such as
	// one stuck on a dead network disk or started with sudo.
	killPatience  = 2 * time.Second
	sweepInterval = 20 * time.Millisecond
)

// session is a program that leads a POSIX session, with all that it starts there.
type session struct {
	id     int
	exited chan struct{}
	exit   Exit
	ending sync.Once
}

func (c Command) inNewSession() *exec.Cmd {
	cmd := exec.Command(c.Path, c.Args...)
	cmd.Env, cmd.Dir = c.Env, c.Dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func startSession(cmd *exec.Cmd) (*session, error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	s := &session{id: cmd.Process.Pid, exited: make(chan struct{})}
	go func() {
		defer close(s.exited)
		_ = cmd.Wait() // the status says all that matters
		s.exit = Exit{Code: cmd.ProcessState.ExitCode()}
		if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			s.exit = Exit{Signal: int(status.Signal())}
		}
	}()
	return s, nil
}

func (s *session) wait() Exit {
	<-s.exited
	return s.exit
}

func (s *session) owns(pid int) bool {
	id, err := unix.Getsid(pid)
	return pid > 0 && err == nil && id == s.id
}

// end walks the process table because no call signals a whole session, and a
// shell puts each job in a process group of its own.
func (s *session) end() {
	s.ending.Do(func() {
		started, members := time.Now(), s.members()
		signalAll(members, unix.SIGHUP)
		signalAll(members, unix.SIGCONT) // a stopped process would not see the hang-up
		for len(members) > 0 && time.Since(started) < hangUpGrace+killPatience {
			time.Sleep(sweepInterval)
			if members = s.members(); time.Since(started) > hangUpGrace {
				signalAll(members, unix.SIGKILL)
			}
		}
	})
}

func (s *session) members() []int {
	return slices.DeleteFunc(allProcesses(), func(pid int) bool { return !s.owns(pid) || isZombie(pid) })
}

func signalAll(pids []int, signal unix.Signal) {
	for _, pid := range pids {
		_ = unix.Kill(pid, signal) // it may have just exited
	}
}

// RunPiped runs a program with no terminal. When it exits or ctx ends, all else
// in its session is ended too.
func RunPiped(ctx context.Context, command Command, stdin io.Reader, stdout, stderr io.Writer) (Exit, error) {
	cmd := command.inNewSession()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, stderr
	cmd.WaitDelay = hangUpGrace // something that it started may keep the pipes open
	s, err := startSession(cmd)
	if err != nil {
		return Exit{}, err
	}
	select {
	case <-s.exited:
	case <-ctx.Done():
		err = ctx.Err()
	}
	s.end()
	return s.wait(), err
}
