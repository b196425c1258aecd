package pty

import (
	"bytes"
	"context"
	"io"
	"sync"
	"time"
)

// maxUnreadBytes is how far a program may get ahead of its viewer.
const maxUnreadBytes = 64 << 10

// Departure says why a viewer left, which decides how long the program lives on.
type Departure int

const (
	// Detached means that the viewer may well come back.
	Detached Departure = iota
	// Closed means that the program is wanted only to finish a running turn.
	Closed
)

// Viewer is one visit to a terminal. It takes input before it is attached, so
// that nothing sent while the program starts is lost. Only Read blocks.
type Viewer struct {
	way   string
	ready chan struct{} // there is output, or the visit is over
	room  chan struct{} // output was read, or the visit is over

	// attachMu comes before the terminal's lock.
	attachMu  sync.Mutex
	terminal  *terminal
	early     inputQueue
	earlySize Size

	// mu comes after the terminal's lock.
	mu     sync.Mutex
	unread bytes.Buffer
	over   bool
	exit   Exit
}

// NewViewer returns a viewer for Host.Attach. The way in is a word for the log.
func NewViewer(way string) *Viewer {
	return &Viewer{way: way, ready: make(chan struct{}, 1), room: make(chan struct{}, 1)}
}

// Input sends text to the program, and keeps the slice.
func (v *Viewer) Input(text []byte) {
	if len(text) == 0 {
		return
	}
	p := piece{text: text, at: time.Now()}
	v.act(func() { v.early.push(p) }, func(t *terminal) { t.enqueue(p) })
}

// Resize sets the terminal's size. The size it already has asks for a repaint:
// that is all a reloaded browser sends.
func (v *Viewer) Resize(size Size) {
	v.act(func() { v.earlySize = size }, func(t *terminal) {
		if size != t.size {
			t.setSize(size)
			return
		}
		t.interject(t.screen.Modes())
		t.repaint(size)
	})
}

// Leave ends the visit. It does nothing if the visit is already over.
func (v *Viewer) Leave(how Departure) {
	v.act(func() {}, func(t *terminal) { t.release(how) })
}

// act runs before if the viewer is not attached yet, or during, under the
// terminal's lock, if the terminal is still this viewer's.
func (v *Viewer) act(before func(), during func(*terminal)) {
	v.attachMu.Lock()
	defer v.attachMu.Unlock()
	t := v.terminal
	if t == nil {
		before()
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.viewer == v {
		during(t)
	}
}

// Read fills buf, which must hold a character, with whole characters of output.
// It returns 0 and no error after idle passes in silence, and io.EOF after the
// last byte of the visit.
func (v *Viewer) Read(ctx context.Context, buf []byte, idle time.Duration) (int, error) {
	var silence <-chan time.Time
	for {
		v.mu.Lock()
		n := copy(buf, v.unread.Bytes())
		n = wholeCharacters(buf[:n])
		v.unread.Next(n)
		over := v.over
		v.mu.Unlock()
		if n > 0 {
			wake(v.room)
			return n, nil
		}
		if over {
			return 0, io.EOF
		}
		if silence == nil {
			silence = time.After(idle)
		}
		select {
		case <-v.ready:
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

// push adds output and reports whether the viewer is too far behind.
func (v *Viewer) push(text []byte) (full bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.unread.Write(text)
	wake(v.ready)
	return v.unread.Len() >= maxUnreadBytes
}

func (v *Viewer) awaitRoom() {
	for {
		v.mu.Lock()
		full := !v.over && v.unread.Len() >= maxUnreadBytes
		v.mu.Unlock()
		if !full {
			return
		}
		<-v.room
	}
}

func (v *Viewer) finish(exit Exit) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.over, v.exit = true, exit
	wake(v.ready)
	wake(v.room)
}
