package screen

import (
	"fmt"
	"slices"
)

const (
	enterAlternate = "\x1b[?1049h"
	leaveAlternate = "\x1b[?1049l"

	autoWrap       = 7
	cursorVisible  = 25
	bracketedPaste = 2004

	// maxKeyboardDepth is about what terminals keep of pushed keyboard flags.
	maxKeyboardDepth = 8
)

// restoredModes are the DEC private modes that a program sets once and relies on:
// cursor keys, wrapping, the cursor, the mouse, focus reports and pastes.
var restoredModes = []int{1, autoWrap, 12, cursorVisible, 1000, 1002, 1003, 1004, 1005, 1015, 1006, 1007, 1016, bracketedPaste}

type modes struct {
	private           map[int]bool
	alternate         bool
	applicationKeypad bool
	modifyOtherKeys   int
	cursorShape       int
	title             []byte
	// The kitty keyboard protocol keeps one stack for each screen.
	mainKeyboard, alternateKeyboard keyboardStack
}

func (m *modes) setPrivate(mode int, on bool) {
	if !slices.Contains(restoredModes, mode) {
		return
	}
	if m.private == nil {
		m.private = map[int]bool{}
	}
	m.private[mode] = on
}

func (m *modes) keyboard() *keyboardStack {
	if m.alternate {
		return &m.alternateKeyboard
	}
	return &m.mainKeyboard
}

// appendChanged appends a sequence for each private mode that is not at its default.
// The sequence sets the mode as it is now or, with undo, back to the default.
func (m *modes) appendChanged(out []byte, undo bool) []byte {
	for _, mode := range restoredModes {
		on, set := m.private[mode]
		onByDefault := mode == autoWrap || mode == cursorVisible
		if !set || on == onByDefault {
			continue
		}
		final := 'l'
		if on != undo {
			final = 'h'
		}
		out = fmt.Appendf(out, "\x1b[?%d%c", mode, final)
	}
	return out
}

func (m *modes) appendRestore(out []byte) []byte {
	out = m.appendChanged(out, false)
	if m.applicationKeypad {
		out = append(out, "\x1b="...)
	}
	if m.modifyOtherKeys != 0 {
		out = fmt.Appendf(out, "\x1b[>4;%dm", m.modifyOtherKeys)
	}
	if m.cursorShape != 0 {
		out = fmt.Appendf(out, "\x1b[%d q", m.cursorShape)
	}
	for _, flags := range *m.keyboard() {
		out = fmt.Appendf(out, "\x1b[>%du", flags)
	}
	if len(m.title) > 0 {
		out = fmt.Appendf(out, "\x1b]2;%s\x1b\\", m.title)
	}
	return out
}

func (m *modes) appendUndo(out []byte) []byte {
	// Ends a synchronised update, a colour and a link, and lifts a scroll region
	// without moving the cursor.
	out = append(out, "\x1b[?2026l\x1b[0m\x1b]8;;\x1b\\\x1b7\x1b[r\x1b8"...)
	if m.alternate {
		out = append(m.alternateKeyboard.appendPop(out), leaveAlternate...)
	}
	out = m.appendChanged(m.mainKeyboard.appendPop(out), true)
	if m.applicationKeypad {
		out = append(out, "\x1b>"...)
	}
	if m.modifyOtherKeys != 0 {
		out = append(out, "\x1b[>4;0m"...)
	}
	if m.cursorShape != 0 {
		out = append(out, "\x1b[0 q"...)
	}
	return out
}

type keyboardStack []int

// change applies CSI prefix n ; how u.
func (k *keyboardStack) change(prefix byte, n, how int) {
	stack := *k
	switch prefix {
	case '>':
		stack = append(stack[max(0, len(stack)+1-maxKeyboardDepth):], n)
	case '<':
		stack = stack[:max(0, len(stack)-max(n, 1))]
	case '=':
		if len(stack) == 0 {
			stack = append(stack, 0)
		}
		switch top := &stack[len(stack)-1]; how {
		case 2:
			*top |= n
		case 3:
			*top &^= n
		default:
			*top = n
		}
	}
	*k = stack
}

func (k *keyboardStack) appendPop(out []byte) []byte {
	if len(*k) == 0 {
		return out
	}
	return fmt.Appendf(out, "\x1b[<%du", len(*k))
}
