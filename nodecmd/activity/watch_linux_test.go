package activity

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"codex-node/nodecmd/daemon"
	"codex-node/nodecmd/daemon/daemontest"
	"codex-node/pty/ptytest"
	"codex-node/store"
	"codex-node/store/storetest"
)

const (
	question = `{"questions":[{"id":"db","question":"Which database?","options":[{"label":"SQLite"}]}]}`
	command  = `{"cmd":"make deploy"}`
)

func appendRecord(t *testing.T, path, payload string, args ...any) {
	t.Helper()
	_, err := fmt.Fprintf(openToAppend(t, path), `{"timestamp":%q,"type":"response_item","payload":%s}`+"\n",
		time.Now().UTC().Format(time.RFC3339Nano), fmt.Sprintf(payload, args...))
	check(t, err)
}

func addCall(t *testing.T, thread storetest.Thread, id, name, arguments string) {
	t.Helper()
	appendRecord(t, thread.Path, `{"type":"function_call","name":%q,"arguments":%q,"call_id":%q}`, name, arguments, id)
}

func addOutput(t *testing.T, thread storetest.Thread, id string) {
	t.Helper()
	appendRecord(t, thread.Path, `{"type":"function_call_output","call_id":%q,"output":"ok"}`, id)
}

// addRunning adds a thread in which a turn runs under a lock.
func addRunning(home *storetest.Home, thread storetest.Thread) (storetest.Thread, func()) {
	thread = home.Add(thread)
	release := home.Hold(thread.ID)
	home.AddTurn(thread.ID, running)
	return thread, release
}

func (f fixture) useDaemon() { f.UseDaemon(daemon.New(f.home, f.list, "test")) }

func (f fixture) state(id string) State {
	f.t.Helper()
	thread, err := f.list.Thread(f.t.Context(), id)
	check(f.t, err)
	return f.Snapshot().State(f.t.Context(), thread)
}

// awaitWait waits until a thread waits on that, or with "" until it does not.
func (f fixture) awaitWait(id string, on Reason) (wait *Wait) {
	f.t.Helper()
	ptytest.Eventually(f.t, "a wait on "+string(on), func() bool {
		wait = f.state(id).Wait
		if wait == nil {
			return on == ""
		}
		return wait.On == on
	})
	return wait
}

type events struct {
	t    *testing.T
	told chan Event
}

// startWatch returns once the tracker watches the home. At the test's end no event may be left over.
func (f fixture) startWatch() events {
	// A record's time is in whole milliseconds, so one from the watch's first millisecond counts as new.
	written := time.Now()
	ptytest.Eventually(f.t, "a later millisecond", func() bool { return time.Since(written) > 2*time.Millisecond })
	e := events{f.t, make(chan Event, 1000)}
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() { f.Watch(ctx, func(event Event) { e.told <- event }) })
	f.t.Cleanup(func() {
		cancel()
		watching.Wait()
		if len(e.told) > 0 {
			f.t.Errorf("left over: %+v", <-e.told)
		}
		if f.watched() != 0 {
			f.t.Error("a file is still watched")
		}
	})
	ptytest.Eventually(f.t, "the watches", func() bool { return f.watched() > 0 })
	return e
}

func (e events) next() Event {
	e.t.Helper()
	select {
	case event := <-e.told:
		return event
	case <-time.After(20 * time.Second):
		e.t.Fatal("no event came")
		return Event{}
	}
}

func (e events) want(id string, kinds ...Kind) (last Event) {
	e.t.Helper()
	for _, kind := range kinds {
		last = e.next()
		if last.Kind != kind || last.ThreadID != id {
			e.t.Fatalf("got %+v, want %s in %s", last, kind, id)
		}
	}
	return last
}

func TestEachTurnIsToldOnceAndInOrder(t *testing.T) {
	home := storetest.New(t)
	hidden := home.Add(storetest.Thread{Source: "exec"}).ID
	ids := append(home.AddMany(3, nil), hidden)
	for _, id := range ids {
		home.Hold(id)
	}
	e := newFixture(t, home.Dir).startWatch()
	random := rand.New(rand.NewPCG(1, 2))
	want, count := map[string][]string{}, 0
	for i := range 60 {
		id, turn, end := ids[random.IntN(len(ids))], storetest.Turn{Prompt: "Go"}, "finished "
		if random.IntN(3) == 0 {
			turn.Error = fmt.Sprint("error ", i)
			end = "failed " + turn.Error
		}
		home.AddTurn(id, turn)
		if id != hidden {
			want[id], count = append(want[id], "started ", end), count+2
		}
	}
	got := map[string][]string{}
	for range count {
		event := e.next()
		got[event.ThreadID] = append(got[event.ThreadID], string(event.Kind)+" "+event.Text)
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAWatchBeginsWithTheWaitsThatStand(t *testing.T) {
	home := storetest.New(t)
	home.AddTurn(home.Add(storetest.Thread{}).ID, storetest.Turn{Prompt: "Over", StartedAt: time.Now().Add(-time.Second)})
	crashed, kill := addRunning(home, storetest.Thread{})
	addCall(t, crashed, "c", "request_user_input", question)
	kill()
	thread, _ := addRunning(home, storetest.Thread{Name: "Migrate"})
	addCall(t, thread, "q", "request_user_input", question)
	time.Sleep(5 * time.Millisecond) // a record's time is in whole milliseconds

	e := newFixture(t, home.Dir).startWatch()
	if event := e.want(thread.ID, Waiting); event.WaitingOn != Question || event.Text != "Which database?" || event.Title != "Migrate" {
		t.Errorf("got %+v", event)
	}
	addOutput(t, thread, "q")
	e.want(thread.ID, Resumed)
	home.FinishTurn(thread.ID)
	e.want(thread.ID, Finished)
}

func TestAKilledCodexInterruptsItsTurn(t *testing.T) {
	home := storetest.New(t)
	thread := home.Add(storetest.Thread{})
	f := newFixture(t, home.Dir)
	f.recheck = 10 * time.Millisecond
	e := f.startWatch()
	kill := home.Hold(thread.ID)
	home.AddTurn(thread.ID, running)
	addCall(t, thread, "q", "request_user_input", question)
	e.want(thread.ID, Started, Waiting)
	kill()
	e.want(thread.ID, Interrupted)
	home.Hold(thread.ID)
	home.AddTurn(thread.ID, storetest.Turn{Prompt: "Again"})
	e.want(thread.ID, Started, Finished)
}

func TestTheTurnsOfACodexWithoutLocksAreTold(t *testing.T) {
	home := storetest.NewVersion(t, "0.143.0")
	id := home.Add(storetest.Thread{}).ID
	f := newFixture(t, home.Dir)
	f.recheck = 10 * time.Millisecond
	e := f.startWatch()
	home.AddTurn(id, storetest.Turn{Prompt: "Go"})
	e.want(id, Started, Finished)
}

func TestTheDaemonIsAskedOnlyWhenATurnMayWait(t *testing.T) {
	home := storetest.New(t)
	thread, _ := addRunning(home, storetest.Thread{})
	d := daemontest.Start(t, home.Dir)
	d.Set(thread.ID, daemontest.Active)
	f := newFixture(t, home.Dir)
	f.useDaemon()
	if state := f.state(thread.ID); state.Status != Active || len(d.Calls("connect")) > 0 {
		t.Errorf("got %+v after %d connections", state, len(d.Calls("connect")))
	}

	addCall(t, thread, "c", "exec_command", command)
	d.Set(thread.ID, daemontest.WaitingOnApproval)
	if text := f.Describe(t.Context(), f.awaitWait(thread.ID, Approval)); text != "make deploy" || len(d.Calls("thread/resume")) > 0 {
		t.Errorf("got %q, and subscribed %d times", text, len(d.Calls("thread/resume")))
	}
	d.Set(thread.ID, daemontest.Active)
	f.awaitWait(thread.ID, "")
	d.Set(thread.ID, daemontest.WaitingOnApproval)
	f.awaitWait(thread.ID, Approval)
	d.Stop()
	f.awaitWait(thread.ID, "")
	f.want(thread.ID, Active)
}

func TestAStalledDaemonHoldsNoAnswerUp(t *testing.T) {
	home := storetest.New(t)
	thread, _ := addRunning(home, storetest.Thread{})
	addCall(t, thread, "q", "request_user_input", question)
	d := daemontest.Start(t, home.Dir)
	d.Override("initialize", func() string { return "" })
	f := newFixture(t, home.Dir)
	f.useDaemon()
	f.awaitWait(thread.ID, Question)
	d.AwaitCall("initialize")
	if f.Snapshot().connect(t.Context()) {
		t.Error("a second answer waited for the daemon")
	}
}

func TestASubAgentsWaitIsItsParents(t *testing.T) {
	home := storetest.New(t)
	parent := home.Add(storetest.Thread{})
	home.Hold(parent.ID)
	source := fmt.Sprintf(`{"subagent":{"thread_spawn":{"parent_thread_id":%q,"depth":1}}}`, parent.ID)
	child, _ := addRunning(home, storetest.Thread{ID: "0a000000-0000-4000-8000-000000000001", Source: source})
	addCall(t, child, "c", "exec_command", command)
	d := daemontest.Start(t, home.Dir)
	d.Set(parent.ID, daemontest.Idle)
	d.Spawn(child.ID, parent.ID)
	d.Set(child.ID, daemontest.WaitingOnApproval)
	f := newFixture(t, home.Dir)
	f.useDaemon()
	e := f.startWatch()
	if event := e.want(parent.ID, Waiting); event.Text != "make deploy" {
		t.Errorf("got %+v", event)
	}
	if state := f.state(parent.ID); state.Status != Active || !state.Wait.InSubAgent {
		t.Errorf("got %+v", state)
	}
	d.Set(child.ID, daemontest.Active)
	e.want(parent.ID, Resumed)
	f.want(parent.ID, Idle)
}

func TestAnApprovalIsKnownFromATerminalAndNeverFromFiles(t *testing.T) {
	home := storetest.New(t)
	thread, _ := addRunning(home, storetest.Thread{})
	addCall(t, thread, "c", "exec_command", `{"cmd":"make deploy","sandbox_permissions":"require_escalated"}`)
	service, verb := newFixture(t, home.Dir), newFixture(t, home.Dir)
	verb.UseService(func(ctx context.Context, report func(map[string]Reason)) {
		check(t, service.FollowTerminalWaits(ctx, func(waits map[string]Reason) error {
			report(waits)
			return nil
		}))
	})
	for _, on := range []Reason{"", Approval, ""} {
		waits := map[string]Reason{}
		if on != "" {
			waits[thread.ID] = on
		}
		service.SetTerminalWaits(waits)
		service.awaitWait(thread.ID, on)
		verb.awaitWait(thread.ID, on)
	}
}

func TestEndedReadsATimeRangeFromTheRollouts(t *testing.T) {
	home := storetest.New(t)
	ids := append(home.AddMany(2, nil), home.Add(storetest.Thread{Source: "exec"}).ID)
	start := time.Now().Add(-time.Hour).Truncate(time.Second)
	at := func(minute int) time.Time { return start.Add(time.Duration(minute) * time.Minute) }
	for minute := range 9 {
		home.AddTurn(ids[minute%3], storetest.Turn{Prompt: "Go", Error: fmt.Sprint(minute), StartedAt: at(minute)})
	}
	home.AddTurn(ids[0], running)
	ended, err := newFixture(t, home.Dir).Ended(t.Context(), at(1), at(6))
	check(t, err)
	var got []string
	for _, event := range ended {
		got = append(got, event.Text)
		if event.At.Sub(event.StartedAt) != 500*time.Millisecond {
			t.Errorf("got %+v", event)
		}
	}
	if !slices.Equal(got, []string{"3", "4", "6"}) {
		t.Errorf("got %q", got)
	}
}

func TestALongWatchForgetsOldThreadsAndRepeatsNothing(t *testing.T) {
	home := storetest.New(t)
	f := newFixture(t, home.Dir)
	old, recent := home.Add(storetest.Thread{}), home.Add(storetest.Thread{})
	home.AddTurn(old.ID, storetest.Turn{Prompt: "Go", StartedAt: time.Now().Add(-2 * followedTime)})
	home.AddTurn(recent.ID, storetest.Turn{Prompt: "Go", StartedAt: time.Now().Add(-time.Hour)})
	s := f.newStream(time.Now().Add(-3 * followedTime))
	defer s.setWatches(nil)
	var told []string
	for range 2 {
		s.followThread(t.Context(), old.ID)
		s.followThread(t.Context(), recent.ID)
		for _, event := range s.pass(t.Context()) {
			told = append(told, event.ThreadID)
		}
		s.findThreads(t.Context())
		if len(s.followers) != 1 {
			t.Errorf("%d threads are followed", len(s.followers))
		}
	}
	if !slices.Equal(told, []string{recent.ID, recent.ID}) {
		t.Errorf("told of %q, want one start and one end of %s", told, recent.ID)
	}
}

func TestAFailureIsShownForADay(t *testing.T) {
	home := storetest.New(t)
	f := newFixture(t, home.Dir)
	for age, want := range map[time.Duration]bool{time.Hour: true, 25 * time.Hour: false} {
		id := home.Add(storetest.Thread{}).ID
		home.AddTurn(id, storetest.Turn{Prompt: "Go", Error: "No.", StartedAt: time.Now().Add(-age)})
		if got := f.state(id).Failed; got != want {
			t.Errorf("after %v, failed is %v", age, got)
		}
		home.AddTurn(id, storetest.Turn{Prompt: "Again"})
		if f.state(id).Failed {
			t.Error("it stays failed after a turn that finished")
		}
	}
}

func TestAFailureIsShownInAThreadThatWasFoundWell(t *testing.T) {
	home := storetest.New(t)
	f := newFixture(t, home.Dir)
	thread := home.Add(storetest.Thread{})
	for _, age := range []time.Duration{time.Hour, 10 * time.Minute} {
		at := time.Now().Add(-age)
		for _, turn := range []storetest.Turn{{StartedAt: at}, {StartedAt: at.Add(time.Minute), Error: "No."}} {
			home.AddTurn(thread.ID, turn)
			if err := os.Chtimes(thread.Path, time.Time{}, turn.StartedAt); err != nil {
				t.Fatal(err)
			}
			for range 2 { // the second answer may come from memory
				if got := f.state(thread.ID).Failed; got != (turn.Error != "") {
					t.Errorf("after a turn with the error %q, failed is %v", turn.Error, got)
				}
			}
		}
	}
}

func TestWhoseAnUnfinishedTurnIs(t *testing.T) {
	const resume, turnRow = "app-server request: thread/resume connection_id=0", "turn{turn.id=turn-1}: sampling"
	type row struct {
		own    bool // logged by the holder
		ago    time.Duration
		ofTurn bool
		body   string
	}
	const hour, minute = time.Hour, time.Minute
	for name, c := range map[string]struct {
		lockAgo time.Duration // the turn last wrote 10 minutes ago
		log     []row
		want    Status
	}{
		"an older lock":                    {hour, nil, Active},
		"a newer lock":                     {minute, nil, Idle},
		"a lock from the future":           {-hour, nil, Active},
		"a newer lock, the holder's turn":  {minute, []row{{true, 10 * minute, true, turnRow}}, Active},
		"another process ran the turn":     {hour, []row{{false, 10 * minute, true, turnRow}, {true, minute, false, "anything"}}, Idle},
		"the holder has not logged yet":    {hour, []row{{false, 10 * minute, true, turnRow}}, Idle},
		"killed before it logged":          {hour, []row{{true, minute, false, resume}}, Idle},
		"resumed before the turn":          {hour, []row{{true, 20 * minute, false, resume}}, Active},
		"resumed before a clock went back": {hour, []row{{true, -hour, false, resume}}, Active},
		"its turn is logged by another id": {hour, []row{{true, 10 * minute, true, "turn{turn.id=other}"}, {true, minute, false, resume}}, Active},
		"resumed during its own turn":      {hour, []row{{true, 10 * minute, true, turnRow}, {true, minute, false, resume}}, Active},
	} {
		t.Run(name, func(t *testing.T) {
			home, now := storetest.New(t), time.Now()
			id := home.Add(storetest.Thread{Turns: []storetest.Turn{running}, Recency: now.Add(-10 * minute)}).ID
			home.Hold(id)
			locked := time.Now().Add(-c.lockAgo)
			check(t, os.Chtimes(filepath.Join(home.Dir, store.LocksDir, id+".lock"), locked, locked))
			log := filepath.Join(home.Dir, "logs_2.sqlite")
			storetest.Exec(t, log, `CREATE TABLE logs (id INTEGER PRIMARY KEY, ts, ts_nanos, feedback_log_body, thread_id, process_uuid)`)
			for _, r := range c.log {
				pid, thread := 1, any(nil)
				if r.own {
					pid = os.Getpid()
				}
				if r.ofTurn {
					thread = id
				}
				storetest.Exec(t, log, `INSERT INTO logs VALUES (NULL, ?, 0, ?, ?, ?)`,
					now.Add(-r.ago).Unix(), r.body, thread, fmt.Sprintf("pid:%d:ab", pid))
			}
			newFixture(t, home.Dir).want(id, c.want)
		})
	}
}

// containedProc is /proc for a test whose process has the number 7 in a container.
type containedProc struct{ fs.FS }

func (p containedProc) ReadFile(name string) ([]byte, error) {
	if name == fmt.Sprintf("%d/status", os.Getpid()) {
		return fmt.Appendf(nil, "Name:\tcodex\nNSpid:\t%d\t7\nThreads:\t1\n", os.Getpid()), nil
	}
	return fs.ReadFile(p.FS, name)
}

func TestAHolderInAContainerIsKnownByItsNumberThere(t *testing.T) {
	for runner, want := range map[string]Status{"pid:7:ab": Active, "pid:8:ab": Idle} {
		home := storetest.New(t)
		id := home.Add(storetest.Thread{Turns: []storetest.Turn{running}, Recency: time.Now().Add(-time.Minute)}).ID
		home.Hold(id)
		log := filepath.Join(home.Dir, "logs_2.sqlite")
		storetest.Exec(t, log, `CREATE TABLE logs (id INTEGER PRIMARY KEY, feedback_log_body, thread_id, process_uuid)`)
		storetest.Exec(t, log, `INSERT INTO logs VALUES (NULL, 'turn{turn.id=turn-1}', ?, ?)`, id, runner)
		f := newFixture(t, home.Dir)
		f.proc = containedProc{f.proc}
		f.want(id, want)
	}
}

func TestAWaitIsToldOnceAcrossALostConnection(t *testing.T) {
	home := storetest.New(t)
	thread, _ := addRunning(home, storetest.Thread{})
	addCall(t, thread, "c", "exec_command", command)
	d := daemontest.Start(t, home.Dir)
	d.Set(thread.ID, daemontest.WaitingOnApproval)
	f := newFixture(t, home.Dir)
	f.useDaemon()
	f.recheck = 10 * time.Millisecond
	e := f.startWatch()
	e.want(thread.ID, Waiting)

	d.Stop()
	f.awaitWait(thread.ID, "")
	d = daemontest.StartUnused(t, home.Dir)
	d.Set(thread.ID, daemontest.WaitingOnApproval)
	d.AllowClients()
	d.LogRequest("codex-tui", os.Getpid(), time.Now().Add(time.Second))
	f.awaitWait(thread.ID, Approval)
	home.FinishTurn(thread.ID)
	e.want(thread.ID, Resumed, Finished)
}

func TestWhatAScriptAsksComesFromTheDaemon(t *testing.T) {
	home := storetest.New(t)
	thread, _ := addRunning(home, storetest.Thread{})
	appendRecord(t, thread.Path, `{"type":"custom_tool_call","call_id":"c","name":"exec","input":"await deploy()"}`)
	d := daemontest.Start(t, home.Dir)
	ask := func(command string) {
		d.Request(thread.ID, daemontest.WaitingOnApproval, "item/commandExecution/requestApproval", fmt.Sprintf(`"itemId":"exec-1","command":%q`, "/bin/bash -lc '"+command+"'"))
	}
	ask("make one")
	f := newFixture(t, home.Dir)
	f.useDaemon()
	e := f.startWatch()
	first := e.want(thread.ID, Waiting)
	d.Set(thread.ID, daemontest.Active)
	ask("make two")
	if second := e.want(thread.ID, Resumed, Waiting); first.Text != "make one" || second.Text != "make two" {
		t.Errorf("got %q, then %q", first.Text, second.Text)
	}
}

func TestTheSilenceOfACodexThatCannotBeSeenEndsNoTurn(t *testing.T) {
	home := storetest.New(t)
	thread := home.Add(storetest.Thread{})
	other, _ := addRunning(home, storetest.Thread{}) // its lock makes each check show
	f := newFixture(t, home.Dir)
	f.recheck = 10 * time.Millisecond
	e := f.startWatch()
	home.AddTurn(thread.ID, running)
	e.want(thread.ID, Started)
	addCall(t, thread, "q", "request_user_input", question)
	e.want(thread.ID, Waiting)
	f.awaitChecks(f.checks() + 10)
	home.FinishTurn(other.ID)
	e.want(other.ID, Finished)
	home.FinishTurn(thread.ID)
	e.want(thread.ID, Resumed, Finished)
}

func TestAWaitIsToldOnceWhileACallBesideItEnds(t *testing.T) {
	home := storetest.New(t)
	thread, _ := addRunning(home, storetest.Thread{})
	addCall(t, thread, "beside", "view_image", `{"path":"plan.png"}`)
	addCall(t, thread, "c", "exec_command", command)
	f := newFixture(t, home.Dir)
	f.recheck = 10 * time.Millisecond
	f.SetTerminalWaits(map[string]Reason{thread.ID: Approval})
	e := f.startWatch()
	first := e.want(thread.ID, Waiting)

	addOutput(t, thread, "beside")
	f.awaitChecks(f.checks() + 5)
	standing, err := f.Waits(t.Context())
	check(t, err)
	if len(standing) != 1 || standing[0].CallID != first.CallID {
		t.Errorf("%+v has become %+v", first, standing)
	}
	home.FinishTurn(thread.ID)
	e.want(thread.ID, Resumed, Finished)
}

func TestAScriptThatWasLeftRunningWaitsOnce(t *testing.T) {
	home := storetest.New(t)
	thread, _ := addRunning(home, storetest.Thread{})
	stillRunning := func(id string) {
		appendRecord(t, thread.Path, `{"type":"custom_tool_call_output","call_id":%q,"output":%q}`, id, "Script running with cell ID 4\nOutput:\n")
	}
	appendRecord(t, thread.Path, `{"type":"custom_tool_call","call_id":"script","name":"exec","input":"await deploy()"}`)
	stillRunning("script")
	d := daemontest.Start(t, home.Dir)
	d.Request(thread.ID, daemontest.WaitingOnApproval, "item/commandExecution/requestApproval", `"command":"make deploy"`)
	f := newFixture(t, home.Dir)
	f.useDaemon()
	f.recheck = 10 * time.Millisecond
	e := f.startWatch()
	first := e.want(thread.ID, Waiting)

	for _, poll := range []string{"poll-1", "poll-2"} {
		addCall(t, thread, poll, "wait", `{"cell_id":"4"}`)
		f.awaitChecks(f.checks() + 5)
		if wait := f.awaitWait(thread.ID, Approval); wait.callID != first.CallID || wait.Text() != "await deploy()" {
			t.Errorf("%+v has become %+v", first, wait)
		}
		stillRunning(poll)
	}
	home.FinishTurn(thread.ID)
	e.want(thread.ID, Resumed, Finished)
}
