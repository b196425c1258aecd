package screen

import (
	"bytes"
	"strconv"
	"strings"
	"unicode"
)

// Only sequences known to draw are replayed. A list of queries to leave out
// would be wrong as soon as terminals learn a new one.
const (
	drawingCSIFinals    = "@ABCDEFGHIJKLMPSTXZ`abdefgmrsu"
	drawingEscapeFinals = "78DEHM"
)

// interpret records a whole sequence if it draws, and notes any mode that it sets.
func (s *Screen) interpret(sequence []byte) {
	switch kind := sequence[1]; {
	case kind == '[':
		s.interpretCSI(sequence)
	case kind == ']':
		s.interpretOSC(sequence)
	case kind == 'c':
		s.history, s.modes = nil, modes{}
	case kind == '=' || kind == '>':
		s.modes.applicationKeypad = kind == '='
	case strings.IndexByte(drawingEscapeFinals+"()", kind) >= 0:
		s.record(sequence)
	}
}

func (s *Screen) interpretOSC(sequence []byte) {
	code, rest, _ := bytes.Cut(sequence[2:], []byte(";"))
	rest = bytes.TrimSuffix(bytes.TrimSuffix(rest, []byte("\x1b\\")), []byte{bel})
	if bytes.ContainsFunc(rest, unicode.IsControl) { // could end the string early and start a query
		return
	}
	switch string(code) {
	case "0", "2":
		s.modes.title = append(s.modes.title[:0], rest...)
		if !isConsoleTitle(rest) {
			s.report.Titled, s.report.Title = true, string(rest)
		}
	case "7501":
		s.report.State = parseState(string(rest))
	case "8": // a link
		s.record(sequence)
	case "11":
		if string(rest) == "?" {
			s.askedColours = true
		}
	}
}

func (s *Screen) interpretCSI(sequence []byte) {
	body, final := sequence[2:len(sequence)-1], sequence[len(sequence)-1]
	if isParams(body) {
		if strings.IndexByte(drawingCSIFinals, final) >= 0 {
			s.record(sequence)
		}
		return
	}
	if shape, ok := bytes.CutSuffix(body, []byte(" ")); ok && final == 'q' {
		s.modes.cursorShape = number(shape)
		return
	}
	prefix, params := body[0], body[1:]
	if !isParams(params) {
		return
	}
	first, second, _ := bytes.Cut(params, []byte(";"))
	switch {
	case prefix == '?' && final == 'h', prefix == '?' && final == 'l':
		for mode := range bytes.SplitSeq(params, []byte(";")) {
			s.setPrivateMode(number(mode), final == 'h')
		}
	case final == 'u':
		s.modes.keyboard().change(prefix, number(first), number(second))
	case prefix == '>' && final == 'm' && number(first) == 4:
		s.modes.modifyOtherKeys = number(second)
	}
}

func (s *Screen) setPrivateMode(mode int, on bool) {
	switch mode {
	case 47, 1047, 1049:
		if on {
			s.record([]byte(enterAlternate))
		} else {
			s.record([]byte(leaveAlternate))
		}
		s.modes.alternate = on
	default:
		s.modes.setPrivate(mode, on)
	}
}

func isParams(text []byte) bool {
	for _, b := range text {
		if b < '0' || b > ';' {
			return false
		}
	}
	return true
}

// number reads a parameter as a terminal does: one that is missing is 0.
func number(text []byte) int {
	n, _ := strconv.ParseUint(string(text), 10, 16)
	return int(n)
}
