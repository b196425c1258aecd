package pty

import "time"

// Size is a terminal's size in cells.
type Size struct{ Cols, Rows int }

const (
	// repaintHold is how long the terminal keeps a false size. Codex waits for
	// the size to settle before it repaints, and ignores a change that was undone.
	repaintHold = 200 * time.Millisecond
	// maxRepaintHolds gives a program on a busy machine more time to draw anything.
	maxRepaintHolds = 8
)

// setSize tells the program of a new size. The caller holds t.mu.
func (t *Terminal) setSize(size Size) {
	t.size, t.drewSinceResize = size, false
	t.resizes++
	t.device.resize(size)
}

// repaint sets the size and makes the program draw again. Only a change of width
// makes Codex do that, so an unchanged width is set one column off for a moment.
// The caller holds t.mu.
func (t *Terminal) repaint(size Size) {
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

// restoreSize ends a repaint once the program has drawn at the false size, or after
// that many holds, unless another resize has come meanwhile.
func (t *Terminal) restoreSize(resize, holds int) {
	time.AfterFunc(repaintHold, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		switch {
		case t.resizes != resize: // a later size has replaced the false one
		case !t.drewSinceResize && holds > 1:
			t.restoreSize(resize, holds-1)
		default:
			t.setSize(t.size)
		}
	})
}
