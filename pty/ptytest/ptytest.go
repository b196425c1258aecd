//go:build unix

// Package ptytest has what tests of real terminals share.
package ptytest

import (
	"context"
	"errors"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"codex-node/pty/process"
)

// timeout only keeps a broken test from hanging.
const timeout = time.Minute

// Sleeper is a script that prints its pid for Screen.PID, and waits.
const Sleeper = "echo pid=$$.; exec sleep 600"

// Shell returns the command that runs a script in dir.
func Shell(dir, script string) process.Command {
	return process.Command{Path: "/bin/sh", Args: []string{"-c", script}, Env: os.Environ(), Dir: dir}
}

// Screen keeps what it has read from a viewer.
type Screen struct {
	Shown []byte

	t    *testing.T
	read func(context.Context, []byte, time.Duration) (int, error)
}

// NewScreen takes a pty.Viewer's Read method, since pty's own tests import this package.
func NewScreen(t *testing.T, read func(context.Context, []byte, time.Duration) (int, error)) *Screen {
	return &Screen{t: t, read: read}
}

// ReadMore reports false after the viewer's last byte.
func (s *Screen) ReadMore() bool {
	s.t.Helper()
	buf := make([]byte, 16<<10)
	n, err := s.read(context.Background(), buf, timeout)
	if errors.Is(err, io.EOF) {
		return false
	}
	if n == 0 {
		s.t.Fatalf("nothing more came after %q", s.Shown[max(0, len(s.Shown)-300):])
	}
	s.Shown = append(s.Shown, buf[:n]...)
	return true
}

// Await returns the pattern's last group, once the output matches.
func (s *Screen) Await(pattern string) string {
	s.t.Helper()
	wanted := regexp.MustCompile(pattern)
	for {
		if groups := wanted.FindSubmatch(s.Shown); groups != nil {
			return string(groups[len(groups)-1])
		}
		if !s.ReadMore() {
			s.t.Fatalf("the output ended without %q in %q", pattern, s.Shown)
		}
	}
}

// PID returns the number that a script printed as "name=123.".
func (s *Screen) PID(name string) int {
	s.t.Helper()
	pid, _ := strconv.Atoi(s.Await(name + `=(\d+)\.`))
	return pid
}

// All returns the whole output, once it has ended.
func (s *Screen) All() string {
	s.t.Helper()
	for s.ReadMore() {
	}
	return string(s.Shown)
}

// Eventually waits for a condition.
func Eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(timeout); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}

// IsRunning is false for a zombie, which an init process may be slow to collect.
func IsRunning(pid int) bool {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return unix.Kill(pid, 0) == nil && !strings.Contains(string(stat), ") Z")
}

// AwaitGone waits for a process to end.
func AwaitGone(t *testing.T, pid int) {
	t.Helper()
	Eventually(t, "the end of process "+strconv.Itoa(pid), func() bool { return !IsRunning(pid) })
}

// AwaitFile waits for a script to make a file.
func AwaitFile(t *testing.T, path string) {
	t.Helper()
	Eventually(t, "the making of "+path, func() bool {
		_, err := os.Stat(path)
		return err == nil
	})
}
