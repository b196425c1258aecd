package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"codex-node/agent/control"
	"codex-node/nodecmd/render/console"
	"codex-node/packaging/instance"
	"codex-node/pty"
	"codex-node/pty/screen"
)

// detachKeys is Ctrl-\ as a plain terminal sends it, and as one does once Codex
// has switched on the kitty keyboard protocol (with Caps Lock and Num Lock, too)
// or xterm's modifyOtherKeys.
var detachKeys = func() (forms [][]byte) {
	forms = append(forms, []byte("\x1c"), []byte("\x1b[27;5;92~"))
	for _, modifiers := range []string{"5", "69", "133", "197"} {
		forms = append(forms, []byte("\x1b[92;"+modifiers+"u"), []byte("\x1b[92;"+modifiers+":1u"))
	}
	return forms
}()

var errDetached = errors.New("detached")

func newAttachCommand(named *instance.Named) *cobra.Command {
	return &cobra.Command{
		Use:   "attach [THREAD]",
		Short: "Open the node's terminal for a thread, here",
		Long: `Join the Codex that the running node has for a thread, or have it start one.
Whoever was watching, in a browser or here, is told and disconnected.

Ctrl-\ detaches and leaves Codex running, so the sidebar can pick it up.
Otherwise attach exits with Codex's status.

` + threadHelp,
		Example: `  codex-node attach              the newest thread
  codex-node attach login form   the one with these words in its title
  codex-node attach 01a2d658-f6  by the start of its id`,
		Args:              threadArguments,
		ValidArgsFunction: completeThread(named),
		RunE: func(cmd *cobra.Command, args []string) error {
			thread := strings.Join(args, " ")
			places := named.WithVariables().Places()
			if err := rerunAsServiceUser(places); err != nil {
				return err
			}
			dir, err := places.StateDir()
			if err != nil {
				return err
			}
			exit, err := attach(cmd.Context(), dir, thread)
			switch {
			case errors.Is(err, errDetached) || errors.Is(err, context.Canceled): // the key, or a signal
				cmd.PrintErrf("\n[detached; come back with: %s]\n", attachLine(thread))
			case errors.Is(err, control.ErrNotRunning):
				return fmt.Errorf("%w; start it with `codex-node start` or `codex-node run`", err)
			case err != nil:
				return printableError(err)
			case exit.Signal != 0:
				return exitStatus(128 + exit.Signal)
			case exit.Code != 0:
				return exitStatus(exit.Code)
			}
			return nil
		},
	}
}

// attachLine is the command that attaches to a thread again, fit to paste into a shell.
func attachLine(thread string) string {
	isSpecial := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != ' ' }
	if strings.ContainsFunc(thread, isSpecial) {
		thread = "'" + strings.ReplaceAll(console.SafeLine(thread), "'", `'\''`) + "'"
	}
	return strings.TrimSpace("codex-node attach " + thread)
}

func attach(ctx context.Context, stateDir, thread string) (pty.Exit, error) {
	keyboard := int(os.Stdin.Fd())
	if !term.IsTerminal(keyboard) || !term.IsTerminal(int(os.Stdout.Fd())) {
		return pty.Exit{}, errors.New("attach needs a terminal; to read a thread in a pipe, use `codex-node show`")
	}
	size := windowSize()
	terminal, err := control.Attach(ctx, stateDir, thread, size)
	if err != nil {
		return pty.Exit{}, err
	}
	defer terminal.Close()

	// Left to itself, SIGQUIT would end the program with the terminal still raw.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGQUIT)
	defer stop()
	ctx, leave := context.WithCancelCause(ctx)
	defer leave(nil)
	changes, restoreWindow := watchWindow()
	defer restoreWindow()
	before, err := term.MakeRaw(keyboard)
	if err != nil {
		return pty.Exit{}, err
	}
	defer func() { _ = term.Restore(keyboard, before) }() // it fails only if the terminal is gone

	// A read of the keyboard cannot be interrupted, so that goroutine ends with the program.
	go func() { leave(forwardKeys(os.Stdin, terminal)) }()
	go func() {
		for {
			select {
			case <-changes:
			case <-ctx.Done():
				return
			}
			if now := windowSize(); now != size {
				size = now
				terminal.Resize(size)
			}
		}
	}()
	// The modes are tracked here, since the node may be gone when they need undoing.
	shown := &trackedOutput{Writer: os.Stdout}
	defer func() { _, _ = os.Stdout.Write(shown.screen.Undo()) }()
	return terminal.Show(ctx, shown)
}

// trackedOutput notes the terminal modes that the output written through it turns on.
type trackedOutput struct {
	io.Writer
	screen screen.Screen
}

func (o *trackedOutput) Write(output []byte) (int, error) {
	o.screen.Observe(output)
	return o.Writer.Write(output)
}

func forwardKeys(keyboard io.Reader, terminal *control.Terminal) error {
	buf := make([]byte, 32<<10)
	for {
		n, err := keyboard.Read(buf)
		keys, detach := cutAtDetachKey(buf[:n])
		terminal.Input(keys)
		if detach || err != nil {
			return errDetached
		}
	}
}

// cutAtDetachKey looks only at the end of a read, where a key press is. Anywhere
// else the same bytes are part of a paste.
func cutAtDetachKey(keys []byte) ([]byte, bool) {
	for _, form := range detachKeys {
		if before, found := bytes.CutSuffix(keys, form); found {
			return before, true
		}
	}
	return keys, false
}

func windowSize() pty.Size {
	cols, rows, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil || cols == 0 || rows == 0 { // a serial line, for one
		return pty.Size{Cols: 80, Rows: 24}
	}
	return pty.Size{Cols: cols, Rows: rows}
}
