package pty

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"
)

const (
	// MaxTerminals is above the 24 that a Gateway holds, leaving room for detached ones.
	MaxTerminals = 32
	hangUpSignal = 1
)

// ErrTooMany refuses a terminal beyond MaxTerminals.
var ErrTooMany = fmt.Errorf("this node already has %d terminals; close one first", MaxTerminals)

var errClosed = errors.New("the node is stopping")

// Options configure a Host. Its functions are called with no lock held.
type Options struct {
	// KeepDetached is how long a program waits for a viewer to come back.
	KeepDetached time.Duration
	// Locate corrects the Thread of each terminal, where it can tell.
	Locate func([]Info)
	// Busy reports whether a turn is running in a thread.
	Busy func(thread string) bool
	Log  *slog.Logger
}

// Request asks for a terminal.
type Request struct {
	// Thread names the terminal to join, if it exists. Empty always starts a program.
	Thread  string
	Command Command
	Size    Size
}

// Info describes a terminal at one moment.
type Info struct {
	Thread  string // empty until a new conversation has one
	Request Request
	Started time.Time
	Way     string      // the viewer's way in; empty when detached
	Enters  []time.Time // when Enter was last pressed, oldest first
	Owns    func(pid int) bool
}

// Host owns the terminals, at most one for each thread.
type Host struct {
	options Options

	mu        sync.Mutex
	terminals []*terminal
	closed    bool
}

// NewHost returns a host with no terminals.
func NewHost(options Options) *Host { return &Host{options: options} }

// Attach gives the viewer the thread's terminal, taking it from any other viewer
// or starting its program. After success the caller must call v.Leave.
func (h *Host) Attach(ctx context.Context, request Request, v *Viewer) error {
	if request.Thread != "" {
		h.Relocate()
	}
	for {
		ending, err := h.tryAttach(ctx, request, v)
		if ending == nil {
			return err
		}
		// Until it is gone it holds the thread, and a new Codex would be refused.
		select {
		case <-ending.gone:
		case <-ctx.Done():
		}
	}
}

func (h *Host) tryAttach(ctx context.Context, request Request, v *Viewer) (ending *terminal, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return nil, errClosed
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if t := h.find(request.Thread); t != nil {
		if t.admit(v, request.Size) {
			return nil, nil
		}
		return t, nil
	}
	if len(h.terminals) >= MaxTerminals {
		if i := slices.IndexFunc(h.terminals, (*terminal).isEnding); i >= 0 {
			return h.terminals[i], nil
		}
		return nil, ErrTooMany
	}
	process, err := startDevice(request.Command, request.Size)
	if err != nil {
		return nil, err
	}
	t := newTerminal(h, process, request)
	t.log("terminal started", "way", v.way)
	t.admit(v, request.Size)
	h.terminals = append(h.terminals, t)
	go func() {
		t.run()
		h.mu.Lock()
		defer h.mu.Unlock()
		h.terminals = slices.DeleteFunc(h.terminals, func(other *terminal) bool { return other == t })
		close(t.gone)
	}()
	return nil, nil
}

// Relocate finds out anew which thread each program is on: a new conversation
// gets one only with its first message, and Codex can switch between them.
func (h *Host) Relocate() {
	terminals := h.snapshot()
	if len(terminals) == 0 {
		return
	}
	infos := describe(terminals)
	h.options.Locate(infos)
	for i, t := range terminals {
		t.moveTo(infos[i].Thread)
	}
}

// Terminals describes the terminals, oldest first.
func (h *Host) Terminals() []Info { return describe(h.snapshot()) }

func describe(terminals []*terminal) (infos []Info) {
	for _, t := range terminals {
		infos = append(infos, t.info())
	}
	return infos
}

// OpenSince reports whether a terminal is on the thread, and when it started.
func (h *Host) OpenSince(thread string) (time.Time, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if t := h.find(thread); t != nil {
		return t.started, true
	}
	return time.Time{}, false
}

// find returns the thread's terminal, or nil. The caller holds h.mu.
func (h *Host) find(thread string) *terminal {
	for _, t := range h.terminals {
		if thread != "" && t.currentThread() == thread {
			return t
		}
	}
	return nil
}

// EndAll ends every program, running turn or not, and returns when they are gone.
// The reason completes the sentence "ended because".
func (h *Host) EndAll(why string) {
	terminals := h.snapshot()
	for _, t := range terminals {
		t.mu.Lock()
		t.stop(why)
		t.mu.Unlock()
	}
	// A program that no signal can end must not keep the node from stopping.
	patience := time.After(6 * time.Second)
	for _, t := range terminals {
		select {
		case <-t.gone:
		case <-patience:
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

func (h *Host) snapshot() []*terminal {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.terminals)
}
