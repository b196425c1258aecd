package pty

import (
	"bytes"
	"time"
	"unicode/utf8"
)

const (
	pasteOpen  = "\x1b[200~"
	pasteClose = "\x1b[201~"
	// escapedClose shows the ESC as a symbol. Removing bytes instead could join
	// their neighbours into a new closing bracket.
	escapedClose = "␛[201~"

	// minPasteBytes is more than anyone types between two reads.
	minPasteBytes = 256
	// pasteGap is the silence that ends a paste.
	pasteGap = 50 * time.Millisecond
	// fullPieceBytes is the length of a piece that is likely to have more after it. A
	// paste arrives cut between characters into pieces of up to 2,048 bytes.
	fullPieceBytes = 2048 - utf8.UTFMax + 1
	// latePieceGap is how late a network may bring the piece after a full one.
	// Typed instead of pasted, a line break in it would send the message.
	latePieceGap = 2 * time.Second
)

// paster puts brackets around a paste that arrives without them. Codex takes
// unmarked text key by key, a thousand times slower.
type paster struct {
	open     bool      // we have written an opening bracket
	held     []byte    // the end of our paste, which may grow into a closing bracket
	last     time.Time // when the latest piece of our paste arrived
	lastFull bool      // that piece had at least fullPieceBytes

	senderOpen bool   // the input is inside brackets of its own
	tail       []byte // the end of passed input, for brackets cut in two
}

// feed appends to out what the program should read for one piece of input.
func (p *paster) feed(out, piece []byte, at time.Time, bracketsWanted bool) []byte {
	if !bracketsWanted || !p.continues(piece, at) {
		out = p.close(out)
	}
	if !p.open && bracketsWanted && p.starts(piece, at) {
		p.open = true
		out = append(out, pasteOpen...)
	}
	if !p.open {
		p.lastFull = false
		p.followSender(piece)
		return append(out, piece...)
	}
	p.last, p.lastFull = at, len(piece) >= fullPieceBytes
	text := bytes.ReplaceAll(append(p.held, piece...), []byte(pasteClose), []byte(escapedClose))
	complete := len(text)
	if i := bytes.LastIndexByte(text, pasteClose[0]); i >= 0 && bytes.HasPrefix([]byte(pasteClose), text[i:]) {
		complete = i
	}
	p.held = bytes.Clone(text[complete:])
	return append(out, text[:complete]...)
}

// starts reports whether a piece begins a paste that needs our brackets.
func (p *paster) starts(piece []byte, at time.Time) bool {
	if p.senderOpen || piece[0] == pasteOpen[0] {
		return false
	}
	if len(piece) >= minPasteBytes {
		return true
	}
	// A short piece may be the late end of the previous paste.
	return p.lastFull && at.Sub(p.last) <= latePieceGap && !isKey(piece)
}

// continues reports whether a piece is more of our paste. Ctrl-C never is.
func (p *paster) continues(piece []byte, at time.Time) bool {
	if at.Sub(p.last) > pasteGap || string(piece) == "\x03" {
		return false
	}
	if p.lastFull || len(p.held) > 0 {
		return true
	}
	return !isKey(piece) && !bytes.HasPrefix(piece, []byte(pasteOpen))
}

// close ends our paste, if one is open.
func (p *paster) close(out []byte) []byte {
	if p.open {
		out = append(append(out, p.held...), pasteClose...)
		p.open, p.held = false, nil
	}
	return out
}

// abandon also ends a paste whose sender left in the middle of it, or the
// program would take all later typing as part of that paste.
func (p *paster) abandon(out []byte) []byte {
	out = p.close(out)
	if p.senderOpen {
		out = append(out, pasteClose...)
	}
	*p = paster{}
	return out
}

// followSender notes whether input that we pass on has opened brackets of its own.
func (p *paster) followSender(piece []byte) {
	p.tail = append(p.tail, piece...)
	opened, closed := bytes.LastIndex(p.tail, []byte(pasteOpen)), bytes.LastIndex(p.tail, []byte(pasteClose))
	if opened != closed {
		p.senderOpen = opened > closed
	}
	p.tail = bytes.Clone(p.tail[max(0, len(p.tail)-len(pasteOpen)+1):])
}

// isKey reports whether the piece is what one key press or terminal report sends.
func isKey(piece []byte) bool {
	if _, size := utf8.DecodeRune(piece); size == len(piece) {
		return true
	}
	if piece[0] != pasteOpen[0] || string(piece) == pasteClose {
		return false
	}
	if len(piece) == 2 { // Alt with a key
		return true
	}
	if len(piece) == 3 && piece[1] == 'O' { // a function or cursor key
		return true
	}
	return piece[1] == '[' && len(bytes.TrimLeft(piece[2:], "0123456789:;<=>?")) == 1
}
