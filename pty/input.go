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

func (q *inputQueue) push(p piece) bool {
	cost := len(p.text) + pieceOverheadBytes
	if len(p.text) > 0 {
		if q.full = q.full || q.bytes+cost > maxQueuedInputBytes; q.full {
			return false
		}
	}
	q.pieces, q.bytes = append(q.pieces, p), q.bytes+cost
	return true
}

// enqueue never blocks. The caller holds t.mu.
func (t *terminal) enqueue(p piece) {
	if wasFull := t.input.full; !t.input.push(p) {
		if !wasFull {
			t.interject(notice(inputRefusedNotice))
		}
		return
	}
	if isEnter(p.text) {
		t.enters = append(t.enters[max(0, len(t.enters)+1-rememberedEnters):], p.at)
	}
	wake(t.inputReady)
}

// isEnter knows the plain key and its form in the kitty keyboard protocol.
func isEnter(text []byte) bool {
	return bytes.HasSuffix(text, []byte("\r")) || bytes.Contains(text, []byte("\x1b[13u")) || bytes.Contains(text, []byte("\x1b[13;1"))
}

// feedInput is the only writer to the program, so one that does not read blocks nothing else.
func (t *terminal) feedInput() {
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
		pieces, bracketsWanted, now := t.input.pieces, t.screen.BracketedPaste(), time.Now()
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
			_, _ = t.process.Write(out) // it fails only once the program is gone
		}
	}
}

// wake leaves one pending signal on a channel with room for one.
func wake(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
