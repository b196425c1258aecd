package pty

import (
	"time"
	"unicode/utf8"
)

const (
	readBytes = 16 << 10
	// repaintHold is how long the terminal keeps a false size. Codex waits for
	// the size to settle before it repaints, and ignores a change that was undone.
	repaintHold = 200 * time.Millisecond
)

// pumpOutput reads the program to its end, whether or not anybody is watching.
func (t *terminal) pumpOutput() {
	buf, held := make([]byte, readBytes), 0
	for {
		n, err := t.process.Read(buf[held:])
		n += held
		whole := n
		if err == nil {
			whole = wholeCharacters(buf[:n])
		}
		t.show(validText(buf[:whole]))
		if err != nil {
			return
		}
		held = copy(buf, buf[whole:n])
	}
}

// show passes text on, then waits while the viewer is behind, which slows the program.
func (t *terminal) show(text []byte) {
	t.mu.Lock()
	t.screen.Observe(text)
	viewer := t.viewer
	full := viewer != nil && viewer.push(text)
	t.interject(nil)
	t.mu.Unlock()
	if full {
		viewer.awaitRoom()
	}
}

// interject shows our own bytes as soon as they would not split one of the
// program's sequences. The caller holds t.mu.
func (t *terminal) interject(text []byte) {
	if text != nil {
		t.interjection = text
	}
	if len(t.interjection) > 0 && t.viewer != nil && t.screen.BetweenSequences() {
		t.viewer.push(t.interjection)
		t.interjection = nil
	}
}

func notice(text string) []byte { return []byte("\r\n[codex-node: " + text + "]\r\n") }

// setSize makes the program paint at that size. The caller holds t.mu.
func (t *terminal) setSize(size Size) {
	t.size = size
	t.repaints++
	t.process.resize(size)
}

// repaint changes the width and changes it back, since nothing else makes Codex
// draw its transcript again. The caller holds t.mu.
func (t *terminal) repaint(size Size) {
	t.size = size
	t.repaints++
	mine, other := t.repaints, Size{Cols: size.Cols - 1, Rows: size.Rows}
	if other.Cols == 0 {
		other.Cols = 2
	}
	t.process.resize(other)
	time.AfterFunc(repaintHold, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.repaints == mine {
			t.process.resize(size)
		}
	})
}

// wholeCharacters returns the length of text without a character that is cut short at its end.
func wholeCharacters(text []byte) int {
	for i := len(text) - 1; i >= max(0, len(text)-utf8.UTFMax+1); i-- {
		if utf8.RuneStart(text[i]) {
			if !utf8.FullRune(text[i:]) {
				return i
			}
			break
		}
	}
	return len(text)
}

// validText replaces each byte that is not part of a character with U+FFFD.
func validText(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	return []byte(string([]rune(string(text))))
}
