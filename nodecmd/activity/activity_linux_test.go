package activity

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"codex-node/pty/ptytest"
	"codex-node/store"
	"codex-node/store/live"
	"codex-node/store/storetest"
	"codex-node/store/threads"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// recordingFS notes each name that is read in the real /proc.
type recordingFS struct {
	mu    sync.Mutex
	names []string
}

func (r *recordingFS) note(name string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.names = append(r.names, name)
	return name
}

func (r *recordingFS) Open(name string) (fs.File, error) { return live.Proc().Open(r.note(name)) }

func (r *recordingFS) ReadLink(name string) (string, error) {
	return fs.ReadLink(live.Proc(), r.note(name))
}

func (r *recordingFS) Lstat(name string) (fs.FileInfo, error) {
	return fs.Lstat(live.Proc(), r.note(name))
}

func (r *recordingFS) read() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.names)
}

type fixture struct {
	*Tracker
	t        *testing.T
	recorded *recordingFS
}

// newFixture returns a tracker whose slow check never comes.
func newFixture(t *testing.T, dir string) fixture {
	home := store.Open(store.Options{Dir: dir})
	t.Cleanup(func() { home.Close() })
	f := fixture{NewTracker(home, threads.NewList(home)), t, new(recordingFS)}
	t.Cleanup(f.Close)
	f.proc, f.recheck = f.recorded, time.Hour
	return f
}

func (f fixture) want(id string, want Status) {
	f.t.Helper()
	thread, err := f.list.Thread(f.t.Context(), id)
	if err != nil {
		f.t.Fatal(err)
	}
	if got := f.Snapshot().Status(f.t.Context(), thread); got != want {
		f.t.Errorf("the thread is %s, want %s", got, want)
	}
}

// await starts a waiter, and returns when the tracker watches that many paths. The
// function that it returns fails the test unless the waiter wakes by itself.
func (f fixture) await(id string, paths int) (wantWoken func()) {
	ctx, cancel := context.WithTimeout(f.t.Context(), time.Minute)
	done := make(chan bool, 1)
	go func() { done <- f.AwaitTurnEnd(ctx, id) }()
	ptytest.Eventually(f.t, "the watches", func() bool { return f.watched() == paths })
	return func() {
		f.t.Helper()
		defer cancel()
		if waited := <-done; !waited || ctx.Err() != nil {
			f.t.Errorf("waited: %v, then %v", waited, ctx.Err())
		}
	}
}

func (f fixture) watched() int {
	f.watcher.changing.Lock()
	defer f.watcher.changing.Unlock()
	if f.watcher.notify == nil {
		return 0
	}
	return len(f.watcher.notify.WatchList())
}

// awaitChecks waits until /proc/locks has been read for that many full checks.
func (f fixture) awaitChecks(n int) {
	ptytest.Eventually(f.t, "a check", func() bool { return f.checks() >= n })
}

func (f fixture) checks() int { return strings.Count(strings.Join(f.recorded.read(), " "), "locks") }

var running = storetest.Turn{Prompt: "Running", Unfinished: true}

// startTurn returns a new thread in which a turn runs under a lock.
func startTurn(home *storetest.Home) (id string, release func()) {
	id = home.Add(storetest.Thread{}).ID
	release = home.Hold(id)
	home.AddTurn(id, running)
	return id, release
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAFileEventWakesAWaiter(t *testing.T) {
	for name, end := range map[string]func(*storetest.Home, string){
		"the turn ends": (*storetest.Home).FinishTurn,
		"Codex exits": func(home *storetest.Home, id string) {
			check(t, os.Remove(filepath.Join(home.Dir, store.LocksDir, id+".lock")))
		},
	} {
		t.Run(name, func(t *testing.T) {
			home := storetest.New(t)
			id, _ := startTurn(home)
			f := newFixture(t, home.Dir)
			wantWoken := f.await(id, 2)
			f.awaitChecks(2)
			end(home, id)
			wantWoken()
			if f.watched() != 0 {
				t.Error("a watch outlived its waiter")
			}
		})
	}
}

func TestWaitersShareAWatchAndLeaveEachOthersAlone(t *testing.T) {
	home := storetest.New(t)
	first, _ := startTurn(home)
	second, _ := startTurn(home)
	f := newFixture(t, home.Dir)
	wantFirst := f.await(first, 2)
	wantSecond := f.await(second, 3)
	home.FinishTurn(first)
	wantFirst()
	if got := f.watched(); got != 2 {
		t.Errorf("%d paths are watched for one waiter", got)
	}
	check(t, os.Remove(filepath.Join(home.Dir, store.LocksDir, second+".lock")))
	wantSecond()
}

func TestTheSlowCheckNoticesAKilledCodex(t *testing.T) {
	home := storetest.New(t)
	id, kill := startTurn(home)
	f := newFixture(t, home.Dir)
	f.recheck = 10 * time.Millisecond
	wantWoken := f.await(id, 2)
	f.awaitChecks(3)
	kill()
	wantWoken()
}

func TestNobodyWaitsForAThreadWithoutATurn(t *testing.T) {
	home := storetest.New(t)
	idle := home.Add(storetest.Thread{}).ID
	home.Hold(idle)
	crashed := home.Add(storetest.Thread{Turns: []storetest.Turn{running}}).ID
	f := newFixture(t, home.Dir)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for _, id := range []string{idle, crashed, "unknown"} {
		if f.AwaitTurnEnd(ctx, id) {
			t.Errorf("waited for %s", id)
		}
	}
}

func TestAHomeThatCannotBeReadIsWaitedFor(t *testing.T) {
	dir := t.TempDir()
	database := filepath.Join(dir, "state_5.sqlite")
	check(t, os.Mkdir(filepath.Join(dir, store.LocksDir), 0o700))
	check(t, os.WriteFile(database, []byte(strings.Repeat("not a database", 100)), 0o600))
	f := newFixture(t, dir)
	f.recheck = 10 * time.Millisecond
	wantWoken := f.await("thread", 1)
	check(t, os.Remove(database))
	wantWoken()
}

func TestOurOwnTerminalsCountAsHolders(t *testing.T) {
	home := storetest.New(t)
	id := home.Add(storetest.Thread{Turns: []storetest.Turn{running}}).ID
	f := newFixture(t, home.Dir)
	f.SetHosted(map[string]time.Time{id: time.Now()})
	f.want(id, Idle)
	home.AddTurn(id, running)
	f.want(id, Active)
	f.SetHosted(nil)
	f.want(id, NotLoaded)
}

// startAs runs sleep from a file of that name, with the given files open.
func startAs(t *testing.T, name string, files ...*os.File) *exec.Cmd {
	sleep, err := exec.LookPath("sleep")
	check(t, err)
	program, err := os.ReadFile(sleep)
	check(t, err)
	cmd := &exec.Cmd{Path: filepath.Join(t.TempDir(), name), Args: []string{"sleep", "600"}, ExtraFiles: files}
	check(t, os.WriteFile(cmd.Path, program, 0o700))
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return cmd
}

func openToAppend(t *testing.T, path string) *os.File {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	check(t, err)
	t.Cleanup(func() { file.Close() })
	return file
}

func TestOnlyCodexsDescriptorsAreRead(t *testing.T) {
	for _, name := range []string{"codex", "codex-x86_64-unknown-linux-musl", ".codex-wrapped"} {
		home := storetest.NewVersion(t, "0.143.0")
		open, other := home.Add(storetest.Thread{}), home.Add(storetest.Thread{})
		codex := startAs(t, name, openToAppend(t, open.Path))
		busy := startAs(t, "editor", slices.Repeat([]*os.File{openToAppend(t, other.Path)}, 60)...)
		home.AddTurn(open.ID, running)

		f := newFixture(t, home.Dir)
		snapshot, got := f.Snapshot(), map[string]Status{}
		for thread, err := range f.list.All(t.Context(), threads.Query{}) {
			check(t, err)
			got[thread.ID] = snapshot.Status(t.Context(), thread)
		}
		if got[open.ID] != Active || got[other.ID] != NotLoaded {
			t.Errorf("%s: got %v", name, got)
		}
		prefix := strconv.Itoa(busy.Process.Pid) + "/"
		ofBusy := slices.DeleteFunc(f.recorded.read(), func(read string) bool { return !strings.HasPrefix(read, prefix) })
		if !slices.Equal(ofBusy, []string{prefix + "exe"}) {
			t.Errorf("%s: a list read %q of another program", name, ofBusy)
		}
		if pid := f.Holders()[open.ID]; pid != codex.Process.Pid {
			t.Errorf("%s: the holder is %d, want %d", name, pid, codex.Process.Pid)
		}
	}
}

func TestAThreadOfACodexThatLocksNeedsNoLookAtProcesses(t *testing.T) {
	home := storetest.New(t)
	f := newFixture(t, home.Dir)
	f.want(home.Add(storetest.Thread{}).ID, NotLoaded)
	f.want(home.Add(storetest.Thread{Legacy: true}).ID, NotLoaded)
	if read := f.recorded.read(); len(read) > 0 {
		t.Errorf("read %q", read)
	}
}

// This is the wait of a terminal that was closed in the middle of a turn.
func TestATurnThatWritesCostsItsWaiterNoLookAtProcesses(t *testing.T) {
	for _, version := range []string{"0.143.0", "0.177.4"} {
		home := storetest.NewVersion(t, version)
		thread := home.Add(storetest.Thread{})
		f := newFixture(t, home.Dir)
		f.SetHosted(map[string]time.Time{thread.ID: time.Now()})
		watches := 1
		if version != "0.143.0" {
			home.Hold(thread.ID)
			watches++
		}
		home.AddTurn(thread.ID, running)
		wantWoken := f.await(thread.ID, watches)

		file := openToAppend(t, thread.Path)
		for range 50 {
			before, _ := f.rememberedTail()
			_, err := file.WriteString(`{"type":"event_msg","payload":{"type":"token_count"}}` + "\n")
			check(t, err)
			ptytest.Eventually(t, "a read of the tail", func() bool {
				after, unfinished := f.rememberedTail()
				return unfinished && after != before
			})
		}
		home.FinishTurn(thread.ID)
		wantWoken()
		// The checks at the start and the end read the table of locks, up to three times each.
		if read := f.recorded.read(); len(read) > 9 || len(read) != f.checks() {
			t.Errorf("%s: read %q", version, read)
		}
	}
}

// rememberedTail returns a value that changes whenever the one rollout is read.
func (f fixture) rememberedTail() (version any, unfinished bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, tail := range f.tails {
		return fmt.Sprint(tail), tail.Unfinished()
	}
	return nil, false
}
