//go:build unix

package pty

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sys/unix"
)

// patience only keeps a broken test from hanging.
const patience = time.Minute

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type fixture struct {
	*Host
	t    *testing.T
	dir  string
	busy atomic.Bool
	// asked counts the looks at whether a turn is running.
	asked atomic.Int32
}

func newFixture(t *testing.T, keep time.Duration) *fixture {
	f := &fixture{t: t, dir: t.TempDir()}
	f.Host = NewHost(Options{
		KeepDetached: keep, Log: slog.New(slog.DiscardHandler), Locate: func([]Info) {},
		Busy: func(string) bool { f.asked.Add(1); return f.busy.Load() },
	})
	t.Cleanup(f.Close)
	return f
}

func (f *fixture) request(thread, script string) Request {
	return Request{Thread: thread, Size: Size{Cols: 80, Rows: 24}, Command: Command{Path: "/bin/sh", Args: []string{"-c", script}, Env: os.Environ(), Dir: f.dir}}
}

// visit is a viewer that keeps what it has read.
type visit struct {
	*Viewer
	t     *testing.T
	shown []byte
}

func (f *fixture) open(thread, script string) *visit {
	return f.attach(f.request(thread, script), NewViewer("test"))
}

func (f *fixture) attach(request Request, viewer *Viewer) *visit {
	f.t.Helper()
	if err := f.Attach(f.t.Context(), request, viewer); err != nil {
		f.t.Fatal(err)
	}
	return &visit{Viewer: viewer, t: f.t}
}

// readMore reports false at the end of the visit.
func (v *visit) readMore() bool {
	v.t.Helper()
	buf := make([]byte, 16<<10)
	n, err := v.Read(context.Background(), buf, patience)
	if errors.Is(err, io.EOF) {
		return false
	}
	if n == 0 {
		v.t.Fatalf("nothing more came after %q", v.shown[max(0, len(v.shown)-300):])
	}
	v.shown = append(v.shown, buf[:n]...)
	return true
}

// await returns the pattern's last group, once the output matches.
func (v *visit) await(pattern string) string {
	v.t.Helper()
	wanted := regexp.MustCompile(pattern)
	for {
		if groups := wanted.FindSubmatch(v.shown); groups != nil {
			return string(groups[len(groups)-1])
		}
		if !v.readMore() {
			v.t.Fatalf("the visit ended without %q in %q", pattern, v.shown)
		}
	}
}

// pid returns the number that a script printed as "name=123.".
func (v *visit) pid(name string) int {
	v.t.Helper()
	pid, _ := strconv.Atoi(v.await(name + `=(\d+)\.`))
	return pid
}

func (v *visit) all() string {
	v.t.Helper()
	for v.readMore() {
	}
	return string(v.shown)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}

// isRunning is false for a zombie, which an init process may be slow to collect.
func isRunning(pid int) bool {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return unix.Kill(pid, 0) == nil && !strings.Contains(string(stat), ") Z")
}

func signal(pid int, which unix.Signal) { _ = unix.Kill(pid, which) }

func awaitGone(t *testing.T, pids ...int) {
	t.Helper()
	for _, pid := range pids {
		eventually(t, "the end of process "+strconv.Itoa(pid), func() bool { return !isRunning(pid) })
	}
}

func (f *fixture) awaitFile(name string) (content string) {
	f.t.Helper()
	eventually(f.t, "a line in "+name, func() bool {
		data, _ := os.ReadFile(f.dir + "/" + name)
		content = string(data)
		return strings.HasSuffix(content, "\n")
	})
	return content
}

func openDescriptors(t *testing.T) int {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	return len(names)
}
