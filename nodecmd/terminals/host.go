// Package terminals keeps the node's terminals: one for each thread that is opened. It
// knows which thread each is on, and ends those that nobody is using.
package terminals

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"codex-node/nodecmd/activity"
	"codex-node/nodecmd/catalog"
	"codex-node/pty"
	"codex-node/pty/process"
	"codex-node/pty/screen"
)

const (
	// Max is above the 24 terminals that a Gateway holds, to allow for detached ones.
	Max = 32
	// endTimeout keeps a program that no signal can end from holding up the node.
	endTimeout = 3 * process.HangUpGrace
)

// ErrTooMany refuses a terminal beyond Max.
var ErrTooMany = fmt.Errorf("this node already has %d terminals; close one first", Max)

var errClosed = errors.New("the node is stopping")

// Options configure a Host.
type Options struct {
	Catalog *catalog.Catalog
	// KeepDetached is how long a terminal waits for its viewer to come back.
	KeepDetached time.Duration
	// Log must never block, since it is written with a lock held: see package logqueue.
	Log *slog.Logger
}

// Request asks for a terminal.
type Request struct {
	// Thread names the terminal to join, if it exists. Empty always starts a program.
	Thread string
	Size   pty.Size
	// Program is called only if a terminal may have to be started. It gives a Fallback
	// if, and only if, Codex's daemon runs and the Command is to use it.
	Program func(context.Context) (pty.Program, error)
}

// Info describes an open terminal.
type Info struct {
	// Thread is empty for a new conversation that has none yet, and while it is in doubt.
	Thread  string    `json:"threadId,omitempty"`
	Title   string    `json:"title,omitempty"`
	Started time.Time `json:"started"`
	// Viewer is "gateway" or "attach", or empty while the terminal is detached.
	Viewer string `json:"viewer,omitempty"`
}

// Host owns the terminals. Its methods are safe for concurrent use.
type Host struct {
	options Options

	// mu is never held while a program starts or a file is read.
	mu        sync.Mutex
	terminals []*terminal
	changed   chan struct{} // closed and replaced when a terminal comes, goes or reports a change
	closed    bool
}

// terminal is a Host's entry for one program.
type terminal struct {
	started time.Time
	workers sync.WaitGroup

	// The rest is guarded by Host.mu.
	pty         *pty.Terminal // nil while the program starts
	triedDaemon bool
	location
	joined       time.Time // when the latest viewer came
	endReason    string    // set by an EndAll that came while the program started
	cancelExpiry context.CancelFunc
}

// NewHost returns a host with no terminals. The caller must Close it.
func NewHost(options Options) *Host {
	return &Host{options: options, changed: make(chan struct{})}
}

// Attach gives the viewer the thread's terminal, taking it from any other viewer
// or starting its program. After success the caller must call v.Leave.
func (h *Host) Attach(ctx context.Context, request Request, v *pty.Viewer) error {
	if request.Thread != "" {
		h.awaitLastEnter(ctx, request.Thread)
		h.Locate(ctx)
		h.endIfDaemonStopped(ctx, request)
	}
	for ctx.Err() == nil {
		reserved, retry, err := h.joinOrReserve(request, v)
		if reserved != nil {
			return h.start(ctx, reserved, request, v)
		}
		if retry == nil {
			return err
		}
		select {
		case <-retry:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// joinOrReserve attaches v to the thread's terminal, or adds an entry whose program
// the caller must start. If neither can be done yet, retry says when to try again.
func (h *Host) joinOrReserve(request Request, v *pty.Viewer) (reserved *terminal, retry <-chan struct{}, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return nil, nil, errClosed
	}
	h.readReports()
	if t := h.find(request.Thread); t != nil {
		if !h.join(t, v, request.Size) {
			// Its Codex is starting or ending. Either way it has the thread, and
			// would make another one be refused.
			return nil, h.changed, nil
		}
		return nil, nil, nil
	}
	if len(h.terminals) >= Max {
		if slices.ContainsFunc(h.terminals, (*terminal).isEnding) {
			return nil, h.changed, nil
		}
		return nil, nil, ErrTooMany
	}
	reserved = &terminal{started: time.Now()}
	reserved.setThread(request.Thread)
	h.terminals = append(h.terminals, reserved)
	return reserved, nil, nil
}

func (t *terminal) isEnding() bool { return t.pty != nil && t.pty.Ending() }

// join reports false if the terminal is starting or ending. The caller holds h.mu.
func (h *Host) join(t *terminal, v *pty.Viewer, size pty.Size) bool {
	if t.pty == nil {
		return false
	}
	previous := t.pty.Viewer()
	if previous != nil && previous.NewerThan(v) { // the later of two opens got here first
		v.GiveWay()
		return true
	}
	if !t.pty.Attach(v, size) {
		return false
	}
	if previous != nil {
		h.log("terminal detached", t.thread, "viewer", previous.Name(), "reason", "taken over")
	}
	t.cancelExpiry()
	t.joined = time.Now()
	h.attached(t, v)
	return true
}

// start runs the program of a reserved entry.
func (h *Host) start(ctx context.Context, t *terminal, request Request, v *pty.Viewer) error {
	var started *pty.Terminal
	program, err := request.Program(ctx)
	if err == nil {
		// The Control UI starts a new conversation first, and loads its terminal afterwards.
		program.ViewerLoads = request.Thread == ""
		started, err = pty.Start(program, request.Size, v)
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil {
		h.remove(t)
		return err
	}
	t.pty, t.triedDaemon = started, program.Fallback != nil
	h.publish()
	h.log("terminal started", t.thread, "viewer", v.Name())
	h.attached(t, v)
	if t.endReason != "" {
		h.end(t, t.endReason)
	}
	go h.removeWhenDone(t) // EndAll waits for the removal
	return nil
}

// attached arranges for the terminal to expire after v leaves. The caller holds h.mu.
func (h *Host) attached(t *terminal, v *pty.Viewer) {
	h.log("terminal attached", t.thread, "viewer", v.Name())
	ctx, cancel := context.WithCancel(context.Background())
	t.cancelExpiry = cancel
	t.workers.Go(func() { h.expire(ctx, t, v) })
}

func (h *Host) removeWhenDone(t *terminal) {
	ctx, stopFollowing := context.WithCancel(context.Background())
	t.workers.Go(func() { h.follow(ctx, t) })
	exit := t.pty.Exit()
	stopFollowing()
	h.log("terminal ended", h.threadOf(t), "exitCode", exit.Code, "signal", exit.Signal)

	<-t.pty.Done()
	h.mu.Lock()
	t.cancelExpiry()
	h.mu.Unlock()
	t.workers.Wait()

	h.mu.Lock()
	defer h.mu.Unlock()
	h.remove(t)
}

// remove forgets a terminal. The caller holds h.mu.
func (h *Host) remove(t *terminal) {
	h.terminals = slices.DeleteFunc(h.terminals, func(other *terminal) bool { return other == t })
	h.publish()
}

// publish tells the tracker which threads our terminals are on and what they wait for,
// and wakes those who wait for a change. The caller holds h.mu.
func (h *Host) publish() {
	hosted := map[string]time.Time{}
	waits := map[string]activity.Reason{}
	for _, t := range slices.Backward(h.terminals) { // so that the oldest counts
		if t.pty == nil || t.thread == "" {
			continue
		}
		hosted[t.thread] = t.started
		switch t.state {
		case screen.AwaitingPermission:
			waits[t.thread] = activity.Approval
		case screen.AwaitingAnswer:
			waits[t.thread] = activity.Question
		}
	}
	h.options.Catalog.Activity.SetHosted(hosted)
	h.options.Catalog.Activity.SetTerminalWaits(waits)
	close(h.changed)
	h.changed = make(chan struct{})
}

// log must never be given what a terminal shows or is sent.
func (h *Host) log(event, thread string, attrs ...any) {
	h.options.Log.Info(event, append([]any{"thread", cmp.Or(thread, "new")}, attrs...)...)
}

// find returns the thread's terminal, or nil. Of several it takes the one that has been
// on the thread longest, which without the daemon is the one that can write to it. It
// also returns one that is ending and may still hold the thread. The caller holds h.mu.
func (h *Host) find(thread string) (found *terminal) {
	if thread == "" {
		return nil
	}
	for _, t := range h.terminals {
		if t.isEnding() && slices.Contains(t.visited, thread) {
			return t
		}
		if t.thread != thread {
			continue
		}
		if found == nil || t.since.Before(found.since) {
			found = t
		}
	}
	return found
}

// List describes the terminals, oldest first.
func (h *Host) List(ctx context.Context) []Info {
	h.Locate(ctx)
	infos := h.describe()
	for i, info := range infos {
		if thread, err := h.options.Catalog.List.Thread(ctx, info.Thread); err == nil {
			infos[i].Title = thread.Title
		}
	}
	return infos
}

func (h *Host) describe() (infos []Info) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, t := range h.terminals {
		if t.pty == nil {
			continue
		}
		info := Info{Thread: t.thread, Started: t.started}
		if v := t.pty.Viewer(); v != nil {
			info.Viewer = v.Name()
		}
		infos = append(infos, info)
	}
	return infos
}

// end starts to end a terminal. The caller holds h.mu.
func (h *Host) end(t *terminal, reason string) {
	if t.pty == nil {
		t.endReason = reason
	} else if t.pty.End(reason) {
		h.log("terminal ending", t.thread, "reason", reason)
	}
}

// EndAll ends every program, even in the middle of a turn, and returns when they are
// gone. The reason completes the sentence "ended because".
func (h *Host) EndAll(reason string) {
	h.mu.Lock()
	ending := slices.Clone(h.terminals)
	for _, t := range ending {
		h.end(t, reason)
	}
	h.mu.Unlock()

	timeout := time.After(endTimeout)
	for {
		h.mu.Lock()
		remain := slices.ContainsFunc(ending, func(t *terminal) bool { return slices.Contains(h.terminals, t) })
		changed := h.changed
		h.mu.Unlock()
		if !remain {
			return
		}
		select {
		case <-changed:
		case <-timeout:
			return
		}
	}
}

// Close ends every program and refuses new ones.
func (h *Host) Close() {
	h.mu.Lock()
	h.closed = true
	h.mu.Unlock()
	h.EndAll(errClosed.Error())
}
