package pty

import "unicode/utf8"

const readBytes = 16 << 10

// pumpOutput reads the program to its end, whether or not anybody is watching.
func (t *Terminal) pumpOutput(program device) {
	buf, held := make([]byte, readBytes), 0
	for {
		n, err := program.Read(buf[held:])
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
func (t *Terminal) show(text []byte) {
	t.mu.Lock()
	before := t.screen.Report()
	t.screen.Observe(text)
	if t.screen.Report() != before {
		wake(t.reported)
	}
	t.noticeColourQuery()
	t.drewSinceResize = true
	viewer := t.viewer
	if viewer != nil {
		viewer.push(text)
	}
	t.flushInsert()
	t.mu.Unlock()
	if viewer != nil {
		viewer.awaitReader()
	}
}

// insert shows our own bytes as soon as they would not split one of the
// program's sequences. The caller holds t.mu.
func (t *Terminal) insert(text []byte) {
	t.pendingInsert = text
	t.flushInsert()
}

func (t *Terminal) flushInsert() {
	if len(t.pendingInsert) > 0 && t.viewer != nil && t.screen.BetweenSequences() {
		t.viewer.push(t.pendingInsert)
		t.pendingInsert = nil
	}
}

func notice(text string) []byte { return []byte("\r\n[codex-node: " + text + "]\r\n") }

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
