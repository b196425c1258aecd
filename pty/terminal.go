// Package pty runs a program on a pseudo-terminal, and shows it to one Viewer at a
// time. The program outlives its viewers, and a later one is replayed what it drew.
//
// The package neither logs nor calls back: whoever starts a Terminal decides when
// it ends, and learns what happens from Terminal.Done and Viewer.Done.
package pty

import (
	"cmp"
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
	inputReady chan struct{}
	reported   chan struct{}
	exited     chan struct{}
	exit       Exit          // set before exited is closed
	closed     chan struct{} // closed with the device, which stops feedInput
	done       chan struct{}
	workers    sync.WaitGroup

	mu              sync.Mutex
	device          device // replaced only by run
	startup         startup
	viewer          *Viewer
	ending          bool
	size            Size
	resizes         int // lets a repaint tell that a later size has replaced its own
	drewSinceResize bool
	screen          screen.Screen
	pendingInsert   []byte // see insert
	input           inputQueue
	lastEnter       time.Time
}

// Program is what a terminal runs.
type Program struct {
	process.Command
	// Fallback, if any, runs instead if Command fails before it has set a title or
	// reported a state.
	Fallback *process.Command
	// ViewerLoads says that the first viewer may need some seconds before it can answer
	// the program's queries.
	ViewerLoads bool
}

// Start runs a program on a new terminal, with v attached before its first byte.
// After success the caller must see to it that v.Leave is called.
func Start(program Program, size Size, v *Viewer) (*Terminal, error) {
	device, err := startDevice(program.Command, size)
	if err != nil {
		return nil, err
	}
	t := &Terminal{
		device:     device,
		size:       size,
		startup:    startup{command: program.Command, fallback: program.Fallback, loading: program.ViewerLoads, hasAnswer: make(chan struct{}, 1)},
		reported:   make(chan struct{}, 1),
		exited:     make(chan struct{}),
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
	for {
		t.pumpOutput(t.device)
		t.exit = t.device.Wait()
		if !t.startAgain(t.exit) {
			break
		}
	}
	close(t.exited)

	t.mu.Lock()
	t.ending = true
	t.detach(Ended, t.exit, "")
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
		t.receive(p)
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

// Dismiss detaches the viewer, if there is one, and shows it why.
func (t *Terminal) Dismiss(message string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.detach(Detached, Exit{}, message)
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
func (t *Terminal) Exit() Exit {
	<-t.exited
	return t.exit
}

// Owns reports whether a process is the program, or was started by it.
func (t *Terminal) Owns(pid int) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.device.Owns(pid)
}

// Viewer returns the attached viewer, or nil.
func (t *Terminal) Viewer() *Viewer {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.viewer
}

// LastEnter returns when Enter was last pressed, or the zero time.
func (t *Terminal) LastEnter() time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.lastEnter
}

// Report returns the title and the state that the program last gave.
func (t *Terminal) Report() screen.Report {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.screen.Report()
}

// Reported is signalled when Report has changed. It is for one receiver.
func (t *Terminal) Reported() <-chan struct{} { return t.reported }
