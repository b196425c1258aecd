package activity

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"codex-node/nodecmd/daemon"
)

// maxNotDaemons is how many processes are remembered not to be the daemon: more than run turns at once.
const maxNotDaemons = 32

// reports is what the daemon and the terminals last said. The Tracker's lock guards it.
// Each map is replaced when it changes, and never modified.
type reports struct {
	// inDaemon is nil without a connection.
	inDaemon    map[string]daemonReport
	inTerminals map[string]terminalReport
	// count grows with each report.
	count int
}

func (t *Tracker) currentReports() reports {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.reports
}

type daemonReport struct {
	daemon.Thread
	// changedAt is zero for a state that was there when we connected.
	changedAt time.Time
	// requests asks the daemon what the thread waits for, once for each wait.
	requests *requests
}

type terminalReport struct {
	on Reason
	// changedAt is zero for a wait that was there when we connected to the service.
	changedAt time.Time
}

// UseDaemon lets the Tracker connect to Codex's daemon. Call it before any other method.
func (t *Tracker) UseDaemon(client *daemon.Client) { t.daemon = client }

// AskService calls report with the waits in a running service's terminals, and again at
// each change, until ctx or the service ends.
type AskService func(ctx context.Context, report func(map[string]Reason))

// UseService is for a process that hosts no terminals itself. Call it before any other method.
func (t *Tracker) UseService(ask AskService) { t.askService = ask }

// SetTerminalWaits says which threads wait in the node's own terminals now.
func (t *Tracker) SetTerminalWaits(waits map[string]Reason) { t.setTerminalWaits(waits, time.Now()) }

func (t *Tracker) setTerminalWaits(waits map[string]Reason, changedAt time.Time) {
	t.report(func() {
		next := map[string]terminalReport{}
		for id, on := range waits {
			next[id] = t.inTerminals[id]
			if next[id].on != on {
				next[id] = terminalReport{on, changedAt}
			}
		}
		t.inTerminals = next
	})
}

// FollowTerminalWaits calls report with what SetTerminalWaits last said, and again at
// each change, until ctx ends or report fails. It serves another process's AskService.
func (t *Tracker) FollowTerminalWaits(ctx context.Context, report func(map[string]Reason) error) error {
	changed := newSignal()
	defer t.onReport(changed)()
	var told map[string]Reason
	for {
		waits := map[string]Reason{}
		t.mu.Lock()
		for id, reported := range t.inTerminals {
			waits[id] = reported.on
		}
		t.mu.Unlock()
		if told == nil || !maps.Equal(waits, told) {
			if err := report(waits); err != nil {
				return err
			}
			told = waits
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		}
	}
}

// report makes a change to the reports, and wakes those who listen.
func (t *Tracker) report(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
	t.count++
	for listener := range t.listeners {
		listener.raise()
	}
}

// onReport raises a signal after each report, until stop is called.
func (t *Tracker) onReport(changed signal) (stop func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.listeners == nil {
		t.listeners = map[signal]bool{}
	}
	t.listeners[changed] = true
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.listeners, changed)
	}
}

// connect opens the links that could tell more, and waits a moment for their first
// reports. It does so once for each Snapshot, and reports whether it waited.
func (s *Snapshot) connect(ctx context.Context) (waited bool) {
	if s.connected {
		return false
	}
	s.connected = true
	for _, settled := range s.tracker.openLinks(s.runningTurns(ctx)) {
		select {
		case <-settled:
			continue
		default:
		}
		waited = true
		select {
		case <-settled:
		case <-ctx.Done():
		}
	}
	return waited
}

// openLinks connects only if one of the turns may be waiting. Needless connections are
// avoided because each client of the daemon changes the User-Agent that Codex sends.
func (t *Tracker) openLinks(turns []runningTurn) (settled []<-chan struct{}) {
	t.mu.Lock()
	notDaemons := t.notDaemons
	t.mu.Unlock()
	mayWait := false
	var holders []int
	for _, turn := range turns {
		if !turn.hasOpenCalls() {
			continue
		}
		mayWait = true
		if !slices.Contains(notDaemons, turn.holderPID) {
			holders = append(holders, turn.holderPID)
		}
	}
	if t.daemon != nil && len(holders) > 0 && daemon.HasSocket(t.home) {
		settled = append(settled, t.daemonLink.open(func(ctx context.Context, ready func()) { t.followDaemon(ctx, holders, ready) }))
	}
	if t.askService != nil && mayWait {
		settled = append(settled, t.serviceLink.open(t.followService))
	}
	return slices.DeleteFunc(settled, func(c <-chan struct{}) bool { return c == nil })
}

func (t *Tracker) followService(ctx context.Context, ready func()) {
	first := true
	t.askService(ctx, func(waits map[string]Reason) {
		if first {
			t.setTerminalWaits(waits, time.Time{})
		} else {
			t.SetTerminalWaits(waits)
		}
		first = false
		ready()
	})
	if !first {
		t.SetTerminalWaits(nil)
	}
}

// followDaemon connects if the daemon is among the holders, or a holder is not known.
func (t *Tracker) followDaemon(ctx context.Context, holders []int, ready func()) {
	pid, err := t.daemon.PID(ctx)
	mayHoldOne := pid == 0 || slices.Contains(holders, pid) || slices.Contains(holders, 0) // 0 is unknown
	if err == nil && !mayHoldOne {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.notDaemons = slices.Concat(holders, t.notDaemons[:min(len(t.notDaemons), maxNotDaemons)])
		return
	}
	if err == nil {
		err = t.daemon.Follow(ctx, func(loaded []daemon.Thread) {
			t.setLoaded(loaded)
			ready()
		}, t.setChanged)
	}
	if ctx.Err() == nil && !errors.Is(err, daemon.ErrNotRunning) {
		t.home.Log.Debug("not following Codex's daemon", "reason", err)
	}
	t.report(func() { t.inDaemon = nil })
}

func (t *Tracker) setLoaded(loaded []daemon.Thread) {
	all := map[string]daemonReport{}
	for _, thread := range loaded {
		all[thread.ID] = daemonReport{Thread: thread, requests: new(requests)}
	}
	t.report(func() { t.inDaemon = all })
}

func (t *Tracker) setChanged(thread daemon.Thread) {
	t.report(func() {
		if t.inDaemon[thread.ID].Thread == thread {
			return
		}
		t.inDaemon = maps.Clone(t.inDaemon)
		t.inDaemon[thread.ID] = daemonReport{Thread: thread, changedAt: time.Now(), requests: new(requests)}
		if thread.Status == daemon.NotLoaded {
			delete(t.inDaemon, thread.ID)
		}
	})
}

// seesWaits reports whether the daemon or a terminal would tell of an approval in the thread.
func (t *Tracker) seesWaits(threadID string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, inDaemon := t.inDaemon[threadID]
	_, hosted := t.hosted[threadID]
	_, inTerminal := t.inTerminals[threadID]
	return inDaemon || hosted || inTerminal
}
