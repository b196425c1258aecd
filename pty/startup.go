package pty

import (
	"bytes"
	"regexp"
	"slices"
	"time"

	"codex-node/pty/process"
	"codex-node/pty/screen"
)

// Codex asks for the terminal's colours once, as its first act. If the answer takes
// more than 100 ms (250 ms in newer versions) it draws for a dark background until it
// exits. A distant browser is slower than that, and one that is still loading the page
// never answers. So a program whose answer is late is ended while it still waits, and
// is started again once we have the answer to give it. A program that asks nothing, or
// whose viewer is near, starts only once.
const (
	colourQuery      = "\x1b]10;?\x1b\\\x1b]11;?\x1b\\"
	backgroundPrefix = "\x1b]11;"

	// colourGrace is how long the viewer has to answer the program itself.
	colourGrace = 70 * time.Millisecond
	// colourRetry is how often we then ask, for a page that was not ready.
	colourRetry = 250 * time.Millisecond
	// maxColourQueries gives up, after 5 s, on a viewer that may still be loading.
	maxColourQueries = 20
	// maxIgnoredQueries gives up after a second, which a round trip on a slow link stays
	// under, on a viewer that is ready.
	maxIgnoredQueries = 4
)

// terminalReply matches a terminal's answer about a colour, the cursor's position,
// its own features or its keyboard protocol.
var terminalReply = regexp.MustCompile(`\x1b\]1[01];[^\a\x1b]{0,64}(\a|\x1b\\)|\x1b\[(\d+;\d+R|\?[\d;]*[cu])`)

// startup is what a Terminal needs to start its program again. Terminal.mu guards it.
type startup struct {
	command  process.Command
	fallback *process.Command // nil once it is used
	fellBack bool

	asked    bool // the running program has asked for the colours
	loading  bool // the viewer may not be ready to answer, and has sent nothing
	answered bool // the viewer has sent the colours
	wasLate  bool // a program was ended because they came too late
	restart  bool // that program is not replaced yet, so input has nowhere to go

	foreground, background []byte // the viewer's replies
	hasAnswer              chan struct{}
}

// filterInput notes the viewer's colours, and returns what to pass on. Replies to a
// program that was ended are left out, or the terminal would echo them as text.
func (s *startup) filterInput(text []byte) []byte {
	s.loading = false
	dropReplies := s.wasLate && !s.asked
	if s.answered && !dropReplies {
		return text
	}
	others := terminalReply.ReplaceAllFunc(text, func(reply []byte) []byte {
		if bytes.HasPrefix(reply, []byte(backgroundPrefix)) {
			s.background, s.answered = reply, true
			wake(s.hasAnswer)
		} else if reply[1] == ']' {
			s.foreground = reply
		}
		return nil
	})
	if dropReplies {
		return others
	}
	return text
}

// noticeColourQuery acts on the running program's first query. The caller holds t.mu.
func (t *Terminal) noticeColourQuery() {
	s := &t.startup
	if s.asked || s.restart || !t.screen.AskedColours() {
		return
	}
	s.asked = true
	if s.answered {
		t.enqueue(piece{text: slices.Concat(s.foreground, s.background), at: time.Now()})
		return
	}
	if s.wasLate {
		return
	}
	asker := t.device
	time.AfterFunc(colourGrace, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.device != asker || t.ending || s.answered || t.hasBegun() {
			return
		}
		s.wasLate, s.restart, s.asked = true, true, false
		t.workers.Go(asker.end)
	})
}

// hasBegun reports whether the program may have done something, such as send a first
// message, that must not be done twice. The caller holds t.mu.
func (t *Terminal) hasBegun() bool { return t.screen.Report() != screen.Report{} }

// startAgain replaces a program that has exited, if it was ended because the colours
// were late, or if it failed and has a fallback. It reports whether it did.
func (t *Terminal) startAgain(exit Exit) bool {
	t.mu.Lock()
	s, previous := &t.startup, t.device
	late := s.restart
	failed := !late && exit.Code != 0 && s.fallback != nil
	wanted := late || failed
	if !wanted || t.ending || t.hasBegun() {
		t.mu.Unlock()
		return false
	}
	if failed {
		s.command, s.fallback, s.fellBack = *s.fallback, nil, true
	}
	s.restart, s.asked = true, false
	if t.viewer != nil {
		t.viewer.push(append(t.screen.Undo(), clearScreen...))
	}
	t.screen = screen.Screen{}
	command := s.command
	t.mu.Unlock()

	previous.end()
	if late {
		t.awaitColours()
	}
	return t.replaceDevice(previous, command)
}

// awaitColours asks the viewer until it answers, or is unlikely to.
func (t *Terminal) awaitColours() {
	ignored := 0
	for range maxColourQueries {
		t.mu.Lock()
		if !t.startup.loading {
			ignored++
		}
		stop := t.startup.answered || t.viewer == nil || ignored > maxIgnoredQueries
		if !stop {
			t.viewer.push([]byte(colourQuery))
		}
		t.mu.Unlock()
		if stop {
			return
		}
		select {
		case <-t.startup.hasAnswer:
		case <-time.After(colourRetry):
		}
	}
}

func (t *Terminal) replaceDevice(previous device, command process.Command) bool {
	t.mu.Lock()
	size, ending := t.size, t.ending
	t.mu.Unlock()
	if ending {
		return false
	}
	next, err := startDevice(command, size)

	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil {
		t.insert(notice("the program could not be started"))
		return false
	}
	t.workers.Go(func() { previous.Close() })
	t.device, t.startup.restart = next, false
	next.resize(t.size) // it may have changed meanwhile
	if t.ending {
		t.workers.Go(next.end)
	}
	wake(t.inputReady)
	return true
}

// FellBack reports whether the program is the fallback that Start was given.
func (t *Terminal) FellBack() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.startup.fellBack
}
