package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"codex-node/agent/gatewaytest"
	"codex-node/nodecmd/activity"
	"codex-node/nodecmd/daemon/daemontest"
	"codex-node/store/storetest"
)

const listCommand = "codex.appServer.threads.list.v1"

// start runs a verb in the background until the test ends.
func (h *nodeHost) start(cmd *exec.Cmd) {
	h.check(cmd.Start())
	h.t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
}

// output runs a verb that must succeed.
func (h *nodeHost) output(args ...string) string {
	h.t.Helper()
	output, err := h.command("codex-node", args...).CombinedOutput()
	if err != nil {
		h.t.Fatalf("%q: %v: %s", args, err, output)
	}
	return string(output)
}

// listUntil asks for the list until a condition holds. No answer may be a failure.
func (h *nodeHost) listUntil(node *gatewaytest.Node, holds func(list string) bool) {
	h.t.Helper()
	for {
		list, err := node.Call(h.ctx, listCommand, "")
		h.check(err)
		if holds(string(list)) {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// addCall appends a call that has no result yet to a rollout.
func (h *nodeHost) addCall(rollout, id, name, arguments string) {
	const record = `{"timestamp":%q,"type":"response_item","payload":{"type":"function_call","call_id":%q,"name":%q,"arguments":%q}}` + "\n"
	file, err := os.OpenFile(rollout, os.O_WRONLY|os.O_APPEND, 0)
	h.check(err)
	defer file.Close()
	_, err = fmt.Fprintf(file, record, time.Now().UTC().Format(time.RFC3339Nano), id, name, arguments)
	h.check(err)
}

func (h *nodeHost) openFiles(cmd *exec.Cmd) int {
	entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", cmd.Process.Pid))
	h.check(err)
	return len(entries)
}

// watcher is a running "codex-node watch".
type watcher struct {
	t     *testing.T
	cmd   *exec.Cmd
	lines *bufio.Scanner
}

func (h *nodeHost) watch() watcher {
	cmd := h.command("codex-node", "watch", "--json")
	output, err := cmd.StdoutPipe()
	h.check(err)
	h.start(cmd)
	return watcher{h.t, cmd, bufio.NewScanner(output)}
}

// want checks the next events, and returns the last.
func (w watcher) want(kinds ...activity.Kind) (event activity.Event) {
	w.t.Helper()
	for _, kind := range kinds {
		if !w.lines.Scan() {
			w.t.Fatalf("watch ended before it printed %q", kind)
		}
		event = activity.Event{}
		if err := json.Unmarshal(w.lines.Bytes(), &event); err != nil || event.Kind != kind {
			w.t.Fatalf("watch printed %s (%v), want %q", w.lines.Text(), err, kind)
		}
	}
	return event
}

// Only the daemon knows that a turn waits for an approval. Whether it fails before a wait
// or during one, the list must come to show the wait, and watch must print it just once.
func TestDaemonCutsAndStallsLoseNoWait(t *testing.T) {
	h, random := newNodeHost(t), rand.New(rand.NewPCG(11, 12))
	thread := h.home.Add(storetest.Thread{})
	h.home.Hold(thread.ID)
	daemon := daemontest.Start(t, h.home.Dir)
	service := h.command("codex-node", "run", "--host", h.gateway.Addr())
	h.start(service)
	node := h.connected()

	status := daemontest.Idle
	setStatus := func(next daemontest.Status) {
		status = next
		daemon.Set(thread.ID, status)
	}
	faults := []func(){
		func() { daemon.Cut() },
		func() { // a restart
			daemon.Stop()
			daemon = daemontest.Start(t, h.home.Dir)
			setStatus(status)
		},
		func() { // messages that mean nothing, and one that is beyond the limit
			for _, junk := range []string{"", "{", `{"id":1}`, `{"method":"thread/status/changed","params":7}`, strings.Repeat("x", 33<<20)} {
				daemon.Broadcast(junk)
			}
		},
		func() { // a new connection that is never answered
			before := len(daemon.Calls("initialize"))
			daemon.Override("initialize", func() string { return "" })
			daemon.Cut()
			h.listUntil(node, func(string) bool { return len(daemon.Calls("initialize")) > before })
			daemon.Override("initialize", nil)
		},
	}
	beginTurn := func(command string) {
		h.home.AddTurn(thread.ID, storetest.Turn{Prompt: "Go", Unfinished: true, StartedAt: time.Now()})
		h.addCall(thread.Path, command, "exec_command", fmt.Sprintf(`{"cmd":%q}`, command))
		setStatus(daemontest.Active)
	}
	listShowsWait := func(shown bool) {
		h.listUntil(node, func(list string) bool { return strings.Contains(list, "waitingOnApproval") == shown })
	}

	// Watch begins with the waits that stand, which shows that it is ready.
	beginTurn("make first")
	setStatus(daemontest.WaitingOnApproval)
	listShowsWait(true)
	watch := h.watch()
	watch.want(activity.Waiting)
	endTurn := func() {
		h.home.FinishTurn(thread.ID)
		setStatus(daemontest.Idle)
		watch.want(activity.Resumed, activity.Finished)
		listShowsWait(false)
	}
	endTurn()
	serviceFiles, watchFiles := h.openFiles(service), h.openFiles(watch.cmd)

	for round := range rounds(1, 7) * len(faults) {
		fault, command := faults[round%len(faults)], fmt.Sprint("make ", round)
		duringWait := random.IntN(2) == 0
		beginTurn(command)
		watch.want(activity.Started)
		if !duringWait {
			fault()
		}
		setStatus(daemontest.WaitingOnApproval)
		if event := watch.want(activity.Waiting); event.Text != command {
			t.Fatalf("the wait for %q was printed as %+v", command, event)
		}
		if duringWait {
			fault()
		}
		listShowsWait(true)
		endTurn()
	}

	const spare = 6 // for database connections, which come and go
	h.until("as few open files as before", func() bool {
		return h.openFiles(service) <= serviceFiles+spare && h.openFiles(watch.cmd) <= watchFiles+spare
	})
}

// Two searches start together, and one is killed at some moment of its work on the index.
func TestKillsDuringSearchCostNoAnswer(t *testing.T) {
	h, random := newNodeHost(t), rand.New(rand.NewPCG(13, 14))
	ids := h.home.AddMany(100, nil)
	began := time.Now()
	h.output("search", "e")
	indexing := time.Since(began)

	for round := range rounds(6, 200) {
		id, word := ids[random.IntN(len(ids))], fmt.Sprintf("zebra%dx", round)
		h.home.AddTurn(id, storetest.Turn{Prompt: "Go on", Reply: word})
		if random.IntN(3) == 0 {
			h.check(os.RemoveAll(filepath.Join(h.home.Dir, ".cache")))
		}
		killed := h.command("codex-node", "search", word)
		h.check(killed.Start())
		time.AfterFunc(time.Duration(random.Int64N(int64(indexing))), func() { _ = killed.Process.Kill() })
		beside := h.output("search", word)
		_ = killed.Wait()
		for _, found := range []string{beside, h.output("search", word)} {
			if !strings.HasPrefix(found, id) || strings.Count(found, "\n") != 1 {
				t.Fatalf("a search for %s, which is in %s, printed %q", word, id, found)
			}
		}
	}
}
