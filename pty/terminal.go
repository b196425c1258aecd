package pty

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"codex-node/pty/screen"
)

const (
	rememberedEnters = 16
	takeoverNotice   = "this thread was opened somewhere else and continues there"
	// clearScreen gives a replay the blank terminal that it assumes.
	clearScreen = "\x1b[H\x1b[2J"
)

// terminal is one running program and its current viewer, if any.
type terminal struct {
	host       *Host
	process    device
	request    Request
	started    time.Time
	inputReady chan struct{}
	closed     chan struct{} // the process's descriptors are released
	gone       chan struct{} // and the host has forgotten it
	workers    sync.WaitGroup

	mu              sync.Mutex
	thread          string
	viewer          *Viewer
	visits          int
	unclaimed       chan struct{} // open while there is no viewer; see awaitExpiry
	ending          bool
	size            Size
	resizes         int // lets a repaint tell that a later size has replaced its own
	drewSinceResize bool
	screen          screen.Screen
	interjection    []byte
	input           inputQueue
	enters          []time.Time
}

func newTerminal(host *Host, process device, request Request) *terminal {
	return &terminal{
		host: host, process: process, request: request, started: time.Now(),
		inputReady: make(chan struct{}, 1), closed: make(chan struct{}), gone: make(chan struct{}),
		thread: request.Thread, size: request.Size,
	}
}

// run returns when the program and everything that served it are gone.
func (t *terminal) run() {
	t.workers.Go(t.feedInput)
	t.pumpOutput()
	exit := t.process.Wait()

	t.mu.Lock()
	t.ending = true
	t.log("terminal ended", "exitCode", exit.Code, "signal", exit.Signal)
	t.dismiss(exit, "")
	t.mu.Unlock()

	t.process.end()
	t.process.Close()
	close(t.closed)
	t.workers.Wait()
}

// admit makes v the viewer, unless the program is ending.
func (t *terminal) admit(v *Viewer, size Size) bool {
	v.attachMu.Lock()
	defer v.attachMu.Unlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ending {
		return false
	}
	if t.viewer != nil {
		t.log("terminal detached", "way", t.viewer.way, "reason", "taken over")
	}
	t.dismiss(Exit{}, takeoverNotice)
	t.viewer, v.terminal = v, t
	t.log("terminal attached", "way", v.way)

	size = cmp.Or(v.earlySize, size)
	if t.visits++; t.visits == 1 {
		t.setSize(size)
	} else {
		v.push([]byte(clearScreen))
		v.push(t.screen.Replay())
		t.repaint(size)
	}
	for _, p := range v.early.pieces {
		t.enqueue(p)
	}
	if v.early.full {
		t.interject(notice(inputRefusedNotice))
	}
	v.early = inputQueue{}
	return true
}

// dismiss ends the current visit, or the wait for one. The caller holds t.mu.
func (t *terminal) dismiss(exit Exit, why string) {
	if t.unclaimed != nil {
		close(t.unclaimed)
		t.unclaimed = nil
	}
	if t.viewer == nil {
		return
	}
	if why != "" {
		t.viewer.push(append(t.screen.Undo(), notice(why)...))
	}
	t.viewer.finish(exit)
	t.viewer, t.interjection = nil, nil
	t.enqueue(piece{})
}

// release lets the viewer go and starts the countdown. The caller holds t.mu.
func (t *terminal) release(how Departure) {
	reason, keep := "left", t.host.options.KeepDetached
	if how == Closed {
		reason, keep = "closed", 0
	}
	t.log("terminal detached", "way", t.viewer.way, "reason", reason)
	t.dismiss(Exit{}, "")
	if n := len(t.enters); n > 0 {
		keep = max(keep, time.Until(t.enters[n-1].Add(turnStartDelay)))
	}
	claimed := make(chan struct{})
	t.unclaimed = claimed
	t.workers.Go(func() {
		if !awaitExpiry(keep, claimed, t.isBusy) {
			return
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.unclaimed == claimed {
			t.stop("nobody is using it")
		}
	})
}

// stop ends the program in the background. The caller holds t.mu.
func (t *terminal) stop(why string) {
	if t.ending {
		return
	}
	t.ending = true
	t.log("terminal ending", "reason", why)
	t.dismiss(Exit{Signal: hangUpSignal}, "ended because "+why)
	t.workers.Go(t.process.end)
}

func (t *terminal) isEnding() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.ending
}

func (t *terminal) isBusy() bool {
	t.host.Relocate()
	thread := t.currentThread()
	return thread != "" && t.host.options.Busy(thread)
}

func (t *terminal) currentThread() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.thread
}

func (t *terminal) moveTo(thread string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if thread != "" && thread != t.thread {
		t.thread = thread
		t.log("terminal is on a thread")
	}
}

func (t *terminal) info() Info {
	t.mu.Lock()
	defer t.mu.Unlock()
	info := Info{Thread: t.thread, Request: t.request, Started: t.started, Enters: slices.Clone(t.enters), Owns: t.process.Owns}
	if t.viewer != nil {
		info.Way = t.viewer.way
	}
	return info
}

// log must never be given what the terminal shows or is sent. The caller holds t.mu.
func (t *terminal) log(event string, attrs ...any) {
	t.host.options.Log.Info(event, append([]any{"thread", cmp.Or(t.thread, "new")}, attrs...)...)
}
