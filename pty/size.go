package pty

import "time"

const (
	// repaintHold is how long the terminal keeps a false size. Codex waits for
	// the size to settle before it repaints, and ignores a change that was undone.
	repaintHold = 200 * time.Millisecond
	// maxRepaintHolds gives a program on a busy machine more time to draw anything.
	maxRepaintHolds = 8
)

// setSize is what a window does. The caller holds t.mu.
func (t *terminal) setSize(size Size) {
	t.size, t.drewSinceResize = size, false
	t.resizes++
	t.process.resize(size)
}

// repaint sets the size by way of another width, unless it has a new one:
// nothing else makes Codex draw its transcript again. The caller holds t.mu.
func (t *terminal) repaint(size Size) {
	if size.Cols != t.size.Cols {
		t.setSize(size)
		return
	}
	other := Size{Cols: size.Cols - 1, Rows: size.Rows}
	if other.Cols == 0 {
		other.Cols = 2
	}
	t.setSize(other)
	t.size = size
	t.restoreSize(t.resizes, maxRepaintHolds)
}

func (t *terminal) restoreSize(resize, holds int) {
	time.AfterFunc(repaintHold, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		switch {
		case t.resizes != resize:
		case !t.drewSinceResize && holds > 1:
			t.restoreSize(resize, holds-1)
		default:
			t.setSize(t.size)
		}
	})
}
