package codex

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"codex-node/e2e/proc"
	"codex-node/e2e/screen"
)

// Window is a program in a real terminal at the desk: tmux.
type Window struct {
	home   *Home
	socket string
}

// OpenWindow runs Codex's terminal UI with those arguments, and waits until it takes
// input. The caller closes the window.
func (h *Home) OpenWindow(ctx context.Context, args ...string) (*Window, error) {
	return h.OpenWindowWith(ctx, append([]string{h.Codex.Binary}, args...)...)
}

// OpenWindowWith is OpenWindow for any command that ends up showing Codex's terminal UI.
func (h *Home) OpenWindowWith(ctx context.Context, command ...string) (*Window, error) {
	dir, err := os.MkdirTemp(h.UserDir, "w")
	if err != nil {
		return nil, err
	}
	w := &Window{home: h, socket: filepath.Join(dir, "s")}
	// With env before it, tmux runs even a command of one word without a shell.
	start := []string{"-f", "/dev/null", "new-session", "-d", "-x", "120", "-y", "40", "-c", h.Project, "env"}
	if _, err := w.tmux(ctx, append(start, command...)...); err != nil {
		return nil, err
	}
	err = proc.Until(ctx, func() error { return screen.Shows(strings.ToLower(w.Text()), ModelName) })
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func (w *Window) tmux(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "tmux", append([]string{"-u", "-S", w.socket}, args...)...)
	cmd.Env = w.home.Env()
	return proc.Output(cmd)
}

// Text is what the window shows, or else why it cannot be seen.
func (w *Window) Text() string {
	text, err := w.tmux(context.Background(), "capture-pane", "-p")
	if err != nil {
		return err.Error()
	}
	return text
}

// Type sends keys.
func (w *Window) Type(keys string) error {
	_, err := w.tmux(context.Background(), append([]string{"send-keys", "-H"}, strings.Fields(fmt.Sprintf("% x", keys))...)...)
	return err
}

// See waits until the window shows all the texts at once.
func (w *Window) See(ctx context.Context, texts ...string) error {
	return proc.Until(ctx, func() error { return screen.Shows(w.Text(), texts...) })
}

// Submit types a prompt and presses Enter.
func (w *Window) Submit(ctx context.Context, prompt string) error {
	if err := w.Type(prompt); err != nil {
		return err
	}
	if err := w.See(ctx, "› "+prompt); err != nil {
		return err
	}
	// Codex takes an Enter close behind fast typing for part of a paste. Any other key ends that.
	const endKey = "\x1b[F"
	return errors.Join(w.Type(endKey), w.Type("\r"))
}

// Accept presses Enter, which takes the first choice of an approval, a question or a form.
func (w *Window) Accept() error { return w.Type("\r") }

// Close closes the window, as its user would.
func (w *Window) Close() error {
	_, err := w.tmux(context.Background(), "kill-server")
	return err
}
