package pty

import (
	"bytes"
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// maxUnreadBytes is how far a program may get ahead of its viewer.
const maxUnreadBytes = 64 << 10

// Departure says why a viewer is no longer attached.
type Departure int

const (
	// Detached means that the viewer left, and may well come back.
	Detached Departure = iota
	// Closed means that the viewer left for good.
	Closed
	// TakenOver means that another viewer was attached.
	TakenOver
	// Ended means that the program exited or was ended.
	Ended
)

// Viewer is one client of a terminal, and is attached at most once. It takes input
// before that, so that nothing sent while the program starts is lost. Only Read blocks.
type Viewer struct {
	name     string
	number   uint64        // higher for a viewer that was made later
	readable chan struct{} // signalled when output is added
	drained  chan struct{} // signalled when output is read
	done     chan struct{}

	// attachMu is taken before the terminal's lock.
	attachMu   sync.Mutex
	terminal   *Terminal
	earlyInput inputQueue
	earlySize  Size

	// mu is taken after the terminal's lock.
	mu        sync.Mutex
	unread    bytes.Buffer
	finished  bool
	departure Departure
	exit      Exit
}

var viewersMade atomic.Uint64

// NewViewer returns a viewer that is not attached yet. The name says what kind of
// client it is.
func NewViewer(name string) *Viewer {
	return &Viewer{
		name:     name,
		number:   viewersMade.Add(1),
		readable: make(chan struct{}, 1),
		drained:  make(chan struct{}, 1),
		done:     make(chan struct{}),
	}
}

// Name returns the name that NewViewer was given.
func (v *Viewer) Name() string { return v.name }

// NewerThan reports whether v was made after the other viewer.
func (v *Viewer) NewerThan(other *Viewer) bool { return v.number > other.number }

// GiveWay ends a viewer that was never attached as if it had been taken over.
func (v *Viewer) GiveWay() {
	v.push(notice(takeoverNotice))
	v.finish(TakenOver, Exit{})
}

// Input sends text to the program, and keeps the slice.
func (v *Viewer) Input(text []byte) {
	if len(text) == 0 {
		return
	}
	p := piece{text: text, at: time.Now()}
	v.act(func() { v.earlyInput.push(p) }, func(t *Terminal) { t.receive(p) })
}

// Resize sets the terminal's size. The size it already has asks for a repaint:
// that is all a reloaded browser sends.
func (v *Viewer) Resize(size Size) {
	v.act(func() { v.earlySize = size }, func(t *Terminal) {
		if size != t.size {
			t.setSize(size)
			return
		}
		if modes := t.screen.Modes(); len(modes) > 0 {
			t.insert(modes)
		}
		t.repaint(size)
	})
}

// Leave detaches the viewer, as Detached or Closed. It does nothing unless the
// viewer is attached.
func (v *Viewer) Leave(how Departure) {
	v.act(func() {}, func(t *Terminal) { t.detach(how, Exit{}, "") })
}

// act calls beforeAttach if the viewer is not attached yet, and whileAttached, under the
// terminal's lock, if it is. It calls neither once the viewer has been detached.
func (v *Viewer) act(beforeAttach func(), whileAttached func(*Terminal)) {
	v.attachMu.Lock()
	defer v.attachMu.Unlock()
	t := v.terminal
	if t == nil {
		beforeAttach()
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.viewer == v {
		whileAttached(t)
	}
}

// Read fills buf, which must hold a character, with whole characters of output.
// It returns 0 and no error after idle passes in silence, and io.EOF after the
// last byte, once the viewer is detached.
func (v *Viewer) Read(ctx context.Context, buf []byte, idle time.Duration) (int, error) {
	var silence <-chan time.Time
	for {
		v.mu.Lock()
		n := copy(buf, v.unread.Bytes())
		n = wholeCharacters(buf[:n])
		v.unread.Next(n)
		finished := v.finished
		v.mu.Unlock()
		if n > 0 {
			wake(v.drained)
			return n, nil
		}
		if finished {
			return 0, io.EOF
		}
		if silence == nil {
			silence = time.After(idle)
		}
		select {
		case <-v.readable:
		case <-v.done:
		case <-silence:
			return 0, nil
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		}
	}
}

// Exit returns how the program ended, once Read has returned io.EOF. It is zero
// when another viewer took over.
func (v *Viewer) Exit() Exit {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.exit
}

// Done is closed when the viewer has been detached. Output may still be unread.
func (v *Viewer) Done() <-chan struct{} { return v.done }

// Departure says why the viewer was detached, once Done is closed.
func (v *Viewer) Departure() Departure {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.departure
}

func (v *Viewer) push(text []byte) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.unread.Write(text)
	wake(v.readable)
}

// awaitReader waits while the viewer is attached and too far behind.
func (v *Viewer) awaitReader() {
	for v.unreadBytes() >= maxUnreadBytes {
		select {
		case <-v.drained:
		case <-v.done:
			return
		}
	}
}

func (v *Viewer) unreadBytes() int {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.unread.Len()
}

func (v *Viewer) finish(how Departure, exit Exit) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.finished, v.departure, v.exit = true, how, exit
	close(v.done)
}
