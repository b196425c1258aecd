// Package screen shows what a person would see in a terminal. It also answers
// the queries that Codex waits for before it draws.
package screen

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/charmbracelet/x/vt"

	"codex-node/e2e/proc"
)

// repliesQueued is far more answers than a program asks for at once.
const repliesQueued = 256

// Screen is the display of one terminal.
type Screen struct {
	keys io.Writer
	done chan struct{}

	mu       sync.Mutex
	emulator *vt.Emulator
	output   strings.Builder
	replies  strings.Builder
}

// New displays the terminal's output until reading it fails.
func New(terminal io.ReadWriter, cols, rows int) *Screen {
	s := &Screen{keys: terminal, done: make(chan struct{}), emulator: vt.NewEmulator(cols, rows)}
	replies := make(chan string, repliesQueued)
	go s.collectReplies(replies)
	go func() {
		for reply := range replies {
			s.mu.Lock()
			s.replies.WriteString(reply)
			s.mu.Unlock()
			_, _ = io.WriteString(terminal, reply) // a terminal that has ended needs no answer
		}
	}()
	go func() {
		defer close(s.done)
		_, _ = io.Copy(display{s}, terminal) // every error is the terminal's end
		_ = s.emulator.InputPipe().(io.Closer).Close()
	}()
	return s
}

// collectReplies never waits for the lock or the terminal, because the emulator
// stops in the middle of a write until its reply has been taken.
func (s *Screen) collectReplies(replies chan<- string) {
	defer close(replies)
	buffer := make([]byte, 1024)
	for {
		n, err := s.emulator.Read(buffer)
		if err != nil {
			return
		}
		replies <- string(buffer[:n])
	}
}

type display struct{ *Screen }

func (d display) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.output.Write(p)
	return d.emulator.Write(p)
}

// Done is closed when the last output has been displayed.
func (s *Screen) Done() <-chan struct{} { return s.done }

// Text is what is on the screen now, without colours.
func (s *Screen) Text() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.emulator.String()
}

// Output is every byte that the terminal has received.
func (s *Screen) Output() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.output.String()
}

// Replies is every answer that the screen has given to a query.
func (s *Screen) Replies() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.replies.String()
}

// Wait waits until the screen shows all the texts at once.
func (s *Screen) Wait(ctx context.Context, texts ...string) error {
	return proc.Until(ctx, func() error { return Shows(s.Text(), texts...) })
}

// Type sends keys as one input.
func (s *Screen) Type(keys string) error {
	_, err := io.WriteString(s.keys, keys)
	return err
}

// Shows is nil if a screen has all the texts. Otherwise it quotes the screen.
func Shows(screen string, texts ...string) error {
	for _, text := range texts {
		if !strings.Contains(screen, text) {
			return fmt.Errorf("%q is not on the screen:\n%s", text, strings.TrimRight(screen, "\n "))
		}
	}
	return nil
}
