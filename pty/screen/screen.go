// Package screen remembers enough of a program's output to set up another
// terminal for it: the latest drawing, and the modes that it switched on.
//
// It is not an emulator. A replay is close to what was shown, and the program
// is then made to repaint.
package screen

import (
	"bytes"
	"unicode/utf8"
)

const (
	// The history is dropped a block at a time, and a block ends between
	// characters and sequences, so a replay never starts inside one.
	blockBytes = 16 << 10
	maxBlocks  = 16

	// maxSequenceBytes fits any link or title. Longer sequences carry images or
	// a clipboard, which are not replayed anyway.
	maxSequenceBytes = 4 << 10

	esc = 0x1b
	bel = 0x07
	enq = 0x05 // asks the terminal for its answerback text
	can = 0x18
	sub = 0x1a
	// c1Lead starts U+0080 to U+00BF, among them the one-character forms of CSI and OSC.
	c1Lead = 0xc2
)

// unassignedString stands in for a string sequence that is too long to hold.
const unassignedString = "\x1b]999;"

type parserState int

const (
	inText parserState = iota
	inEscape
	inCSI
	inString
	inStringEnd // after the ESC of a string terminator
)

type block struct {
	drawing   []byte
	alternate bool // whether it starts on the alternate screen
}

// Screen follows one program's output. The zero value is ready to use.
type Screen struct {
	state    parserState
	sequence []byte // the unfinished one
	overlong bool
	history  []block
	modes    modes

	report       Report
	askedColours bool
}

// Observe takes in output, which must be valid UTF-8.
func (s *Screen) Observe(output []byte) {
	for len(output) > 0 {
		if s.state == inText {
			output = s.text(output)
		} else if s.advance(output[0]) {
			output = output[1:]
		}
	}
}

// BetweenSequences reports whether other bytes may be put into the output here.
func (s *Screen) BetweenSequences() bool { return s.state == inText }

// Replay returns what brings a fresh terminal up to date. It holds nothing that
// a terminal would answer or act on, such as a query, a bell or a clipboard write.
func (s *Screen) Replay() []byte {
	var out []byte
	if len(s.history) > 0 && s.history[0].alternate {
		out = append(out, enterAlternate...)
	}
	for _, b := range s.history {
		out = append(out, b.drawing...)
	}
	// The rest of an unfinished sequence follows as live output.
	return append(s.modes.appendRestore(out), s.sequence...)
}

// Modes returns what sets the modes again on a terminal that may have missed them.
func (s *Screen) Modes() []byte {
	var out []byte
	if s.modes.alternate {
		out = append(out, enterAlternate...)
	}
	return s.modes.appendRestore(out)
}

// Undo returns what leaves a terminal that saw the output fit for a shell.
func (s *Screen) Undo() []byte {
	var out []byte
	if !s.BetweenSequences() {
		out = append(out, can)
	}
	return s.modes.appendUndo(out)
}

// BracketedPaste reports whether the program asked for pastes to be marked.
func (s *Screen) BracketedPaste() bool { return s.modes.private[bracketedPaste] }

var endsPlainText = [256]bool{esc: true, bel: true, enq: true, c1Lead: true}

// text records output up to the next byte that needs a look, and returns the rest.
func (s *Screen) text(output []byte) []byte {
	n, most := 0, min(len(output), blockBytes)
	for n < most && !endsPlainText[output[n]] {
		n++
	}
	if n > 0 {
		for n < len(output) && !utf8.RuneStart(output[n]) {
			n++
		}
		s.record(output[:n])
		return output[n:]
	}
	r, size := utf8.DecodeRune(output)
	switch {
	case r == esc:
		s.begin()
	case r >= 0xa0:
		s.record(output[:size])
	}
	return output[size:]
}

func (s *Screen) begin() {
	s.state, s.sequence, s.overlong = inEscape, append(s.sequence[:0], esc), false
}

func (s *Screen) leave() { s.state, s.sequence = inText, s.sequence[:0] }

// advance takes one byte of a sequence. If it reports false, the byte was not
// part of it and must be offered again.
func (s *Screen) advance(b byte) bool {
	switch {
	case b == can || b == sub:
		s.leave()
	case s.state == inString:
		s.advanceString(b)
	case s.state == inStringEnd && b == '\\':
		s.finish(b)
	case s.state == inStringEnd:
		s.begin()
		return false
	case b == esc || b >= utf8.RuneSelf:
		s.leave()
		return false
	case b < ' ' || b == 0x7f: // a terminal carries on with the sequence after these
	case s.state == inCSI && b < '@', s.state == inEscape && b < '0':
		s.extend(b)
	case s.state == inEscape && len(s.sequence) == 1 && b == '[':
		s.state = inCSI
		s.extend(b)
	case s.state == inEscape && len(s.sequence) == 1 && bytes.IndexByte([]byte("]PX^_"), b) >= 0:
		s.state = inString
		s.extend(b)
	default:
		s.finish(b)
	}
	return true
}

func (s *Screen) advanceString(b byte) {
	switch b {
	case bel:
		s.finish(b)
	case esc:
		s.state, s.sequence = inStringEnd, append(s.sequence, b)
	default:
		s.extend(b)
		if s.overlong {
			s.sequence = append(s.sequence[:0], unassignedString...)
		}
	}
}

func (s *Screen) extend(b byte) {
	if len(s.sequence) >= maxSequenceBytes {
		s.overlong = true
	}
	if !s.overlong {
		s.sequence = append(s.sequence, b)
	}
}

func (s *Screen) finish(last byte) {
	s.sequence = append(s.sequence, last)
	if !s.overlong {
		s.interpret(s.sequence)
	}
	s.leave()
}

func (s *Screen) record(drawing []byte) {
	if n := len(s.history); n == 0 || len(s.history[n-1].drawing)+len(drawing) > blockBytes {
		next := block{alternate: s.modes.alternate}
		if n == maxBlocks {
			next.drawing = s.history[0].drawing[:0]
			s.history = append(s.history[:0], s.history[1:]...)
		}
		s.history = append(s.history, next)
	}
	last := &s.history[len(s.history)-1]
	last.drawing = append(last.drawing, drawing...)
}
