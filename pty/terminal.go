// Package pty runs a program on a pseudo-terminal, and shows it to one Viewer at a
// time. The program outlives its viewers, and a later one is replayed what it drew.
//
// The package neither logs nor calls back: whoever starts a Terminal decides when
// it ends, and learns what happens from Terminal.Done and Viewer.Done.
package pty

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"codex-node/pty/process"
	"codex-node/pty/screen"
)

const (
	takeoverNotice = "this terminal was opened somewhere else and continues there"
	// clearScreen gives a replay the blank terminal that it assumes.
	clearScreen  = "\x1b[H\x1b[2J"
	hangUpSignal = 1
)

// Exit is how a terminal's program ended.
type Exit = process.Exit

// Terminal is one running program and its viewer, if it has one. Its methods are
// safe for concurrent use, and none waits for the program or the viewer.
type Terminal struct {
	device     device
	inputReady chan struct{}
	closed     chan struct{} // closed with the device, which stops feedInput
	done       chan struct{}
	workers    sync.WaitGroup

	mu              sync.Mutex
	viewer          *Viewer
	ending          bool
	size            Size
	resizes         int // lets a repaint tell that a later size has replaced its own
	drewSinceResize bool
	screen          screen.Screen
	pendingInsert   []byte // see insert
	input           inputQueue
	enters          []time.Time
}

// Start runs a program on a new terminal, with v attached before its first byte.
// After success the caller must see to it that v.Leave is called.
func Start(command process.Command, size Size, v *Viewer) (*Terminal, error) {
	device, err := startDevice(command, size)
	if err != nil {
		return nil, err
	}
	t := &Terminal{
		device:     device,
		size:       size,
		inputReady: make(chan struct{}, 1),
		closed:     make(chan struct{}),
		done:       make(chan struct{}),
	}
	t.attach(v, size, t.setSize)
	go t.run()
	return t, nil
}

// run returns when the program and everything that served it are gone.
func (t *Terminal) run() {
	defer close(t.done)
	t.workers.Go(t.feedInput)
	t.pumpOutput()
	exit := t.device.Wait()

	t.mu.Lock()
	t.ending = true
	t.detach(Ended, exit, "")
	t.mu.Unlock()

	t.device.end()
	t.device.Close()
	close(t.closed)
	t.workers.Wait()
}

// Attach makes v the viewer, in place of any other, and replays the screen to it.
// It reports false if the program is ending.
func (t *Terminal) Attach(v *Viewer, size Size) bool {
	return t.attach(v, size, func(size Size) {
		v.push([]byte(clearScreen))
		v.push(t.screen.Replay())
		t.repaint(size)
	})
}

// attach calls prepareScreen with t.mu held, once v is the viewer.
func (t *Terminal) attach(v *Viewer, size Size, prepareScreen func(Size)) bool {
	v.attachMu.Lock()
	defer v.attachMu.Unlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ending {
		return false
	}
	t.detach(TakenOver, Exit{}, takeoverNotice)
	t.viewer, v.terminal = v, t
	prepareScreen(cmp.Or(v.earlySize, size))
	for _, p := range v.earlyInput.pieces {
		t.enqueue(p)
	}
	if v.earlyInput.full {
		t.insert(notice(inputRefusedNotice))
	}
	v.earlyInput = inputQueue{}
	return true
}

// detach lets the viewer go, if there is one, and shows it the message, if there is
// one. The caller holds t.mu.
func (t *Terminal) detach(how Departure, exit Exit, message string) {
	if t.viewer == nil {
		return
	}
	if message != "" {
		t.viewer.push(append(t.screen.Undo(), notice(message)...))
	}
	t.viewer.finish(how, exit)
	t.viewer, t.pendingInsert = nil, nil
	t.enqueue(piece{})
}

// End starts to end the program and its group, and reports false if that had
// begun already. The reason, shown to the viewer, completes "ended because".
func (t *Terminal) End(reason string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ending {
		return false
	}
	t.ending = true
	t.detach(Ended, Exit{Signal: hangUpSignal}, "ended because "+reason)
	t.workers.Go(t.device.end)
	return true
}

// Ending reports whether the program has exited or is being ended.
func (t *Terminal) Ending() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.ending
}

// Done is closed when the program's group is gone and the terminal is released.
func (t *Terminal) Done() <-chan struct{} { return t.done }

// Exit waits for the program to exit, and returns how it did.
func (t *Terminal) Exit() Exit { return t.device.Wait() }

// Owns reports whether a process is the program, or was started by it.
func (t *Terminal) Owns(pid int) bool { return t.device.Owns(pid) }

// Viewer returns the attached viewer, or nil.
func (t *Terminal) Viewer() *Viewer {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.viewer
}

// Enters returns the last few times that Enter was pressed, oldest first.
func (t *Terminal) Enters() []time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.enters)
}
