package pty

import (
	"bytes"
	"time"
)

const (
	// maxQueuedInputBytes holds the largest message that Codex accepts, a
	// million characters, while the program is not reading.
	maxQueuedInputBytes = 4 << 20
	// pieceOverheadBytes is what one queued piece costs beyond its text.
	pieceOverheadBytes = 64

	inputRefusedNotice = "the program is not reading its input, so further input is being dropped"
)

// piece is input as it arrived. One with no text marks that its sender has left.
type piece struct {
	text []byte
	at   time.Time
}

type inputQueue struct {
	pieces []piece
	bytes  int
	// full stays set until the queue is taken, so that what is dropped is the
	// end of the input and never a part in the middle.
	full bool
}

// push reports false if the piece was dropped. One with no text never is.
func (q *inputQueue) push(p piece) bool {
	cost := len(p.text) + pieceOverheadBytes
	if len(p.text) > 0 {
		if q.bytes+cost > maxQueuedInputBytes {
			q.full = true
		}
		if q.full {
			return false
		}
	}
	q.pieces = append(q.pieces, p)
	q.bytes += cost
	return true
}

// receive takes input from the viewer. The caller holds t.mu.
func (t *Terminal) receive(p piece) {
	p.text = t.startup.filterInput(p.text)
	if len(p.text) > 0 {
		t.enqueue(p)
	}
}

// enqueue never blocks. The caller holds t.mu.
func (t *Terminal) enqueue(p piece) {
	wasFull := t.input.full
	if !t.input.push(p) {
		if !wasFull {
			t.insert(notice(inputRefusedNotice))
		}
		return
	}
	if isEnter(p.text) {
		t.lastEnter = p.at
	}
	wake(t.inputReady)
}

// isEnter knows the plain key and its form in the kitty keyboard protocol.
func isEnter(text []byte) bool {
	return bytes.HasSuffix(text, []byte("\r")) || bytes.Contains(text, []byte("\x1b[13u")) || bytes.Contains(text, []byte("\x1b[13;1"))
}

// feedInput is the only writer to the program, so one that does not read blocks nothing else.
func (t *Terminal) feedInput() {
	var paste paster
	for {
		var pasteOver <-chan time.Time
		if paste.open {
			pasteOver = time.After(time.Until(paste.last.Add(pasteGap)))
		}
		select {
		case <-t.inputReady:
		case <-pasteOver:
		case <-t.closed:
			return
		}
		t.mu.Lock()
		if t.startup.restart { // the input waits for the next program
			t.mu.Unlock()
			paste = paster{}
			continue
		}
		program, pieces := t.device, t.input.pieces
		bracketsWanted := t.screen.BracketedPaste()
		now := time.Now()
		t.input = inputQueue{}
		t.mu.Unlock()

		var out []byte
		for _, p := range pieces {
			if len(p.text) == 0 {
				out = paste.abandon(out)
			} else {
				out = paste.feed(out, p.text, p.at, bracketsWanted)
			}
		}
		if now.Sub(paste.last) >= pasteGap {
			out = paste.close(out)
		}
		if len(out) > 0 {
			_, _ = program.Write(out) // it fails only once the program is gone
		}
	}
}

// wake leaves one pending signal on a channel that has a buffer of one.
func wake(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
