package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"codex-node/agent/gatewaytest"
)

// terminalProgram takes Codex's place in terminals, so that only the node is
// timed. It reads a line that may name a file, prints that, then echoes until Ctrl-C.
const terminalProgram = `#!/bin/sh
[ "$1" = resume ] || exit 1
cd "${0%/*}"
stty raw -echo isig
printf '` + prompt + `'
read -r file
exec cat $file -
`

const (
	prompt    = "ready>"
	endMark   = "<the end>"
	interrupt = "\x03"

	keys = 200
	// keyGap lets the node go to sleep between keys, as it does while a person types.
	keyGap = 5 * time.Millisecond
	// prints is how often the long output is timed in a round.
	prints = 3
)

// An output is a file that the terminal program can print.
type output struct {
	name string
	text func() []byte
}

var (
	longOutput  = newOutput("long", 8<<20)
	shortOutput = newOutput("short", 256<<10)
)

// newOutput has colours and characters of several bytes, as Codex's output does.
func newOutput(name string, size int) output {
	return output{name, sync.OnceValue(func() (text []byte) {
		for n := 0; len(text) < size; n++ {
			text = fmt.Appendf(text, "\x1b[32m✓\x1b[0m case %07d: the worker retries \"upload\" and keeps the order of its queue (%d ms)\r\n", n, n%97)
		}
		return append(text, endMark...)
	})}
}

func writeTerminalProgram(dir string) error {
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "codex"), []byte(terminalProgram), 0o700),
		os.WriteFile(filepath.Join(dir, longOutput.name), longOutput.text(), 0o600),
		os.WriteFile(filepath.Join(dir, shortOutput.name), shortOutput.text(), 0o600),
	)
}

// inTerminal opens a thread's terminal, and ends its program after work.
func (s *session) inTerminal(thread string, work func(*gatewaytest.Invoke) error) error {
	terminal := s.link.Start(terminalCommand, fmt.Sprintf(`{"threadId":%q,"cols":120,"rows":40}`, thread))
	if seen, err := terminal.Shows(s.ctx, prompt); err != nil {
		return fmt.Errorf("the terminal printed %q: %w", seen.Output, err)
	}
	if err := work(terminal); err != nil {
		return err
	}
	terminal.Input(interrupt)
	_, err := terminal.Result(s.ctx)
	return err
}

func (s *session) measureTerminal() error {
	thread := s.home.Listed[0]
	err := s.inTerminal(thread, func(terminal *gatewaytest.Invoke) error {
		terminal.Input("\n" + endMark)
		seen, err := terminal.Shows(s.ctx, endMark)
		if err != nil {
			return err
		}
		echo := func(i int) (time.Duration, error) {
			time.Sleep(keyGap)
			before, sent := len(seen.Output), time.Now()
			terminal.Input(key(i))
			seen, err = terminal.Until(s.ctx, func(p gatewaytest.Progress) bool { return len(p.Output) > before })
			if shown := string(seen.Output[before:]); err == nil && shown != key(i) {
				err = fmt.Errorf("the key %q came back as %q", key(i), shown)
			}
			return seen.At.Sub(sent), err
		}
		return s.samples.repeat(keyEcho, keys, echo)
	})
	if err != nil {
		return err
	}
	return s.samples.repeat(nearOutput, prints, func(int) (time.Duration, error) { return s.print(thread, longOutput) })
}

func key(i int) string { return string(rune('a' + i%26)) }

// print times an output in a new terminal, from asking for it to its last byte.
func (s *session) print(thread string, file output) (took time.Duration, err error) {
	err = s.inTerminal(thread, func(terminal *gatewaytest.Invoke) error {
		sent := time.Now()
		terminal.Input(file.name + "\n")
		seen, err := terminal.Shows(s.ctx, endMark)
		took = seen.At.Sub(sent)
		if err == nil && !bytes.HasSuffix(seen.Output, file.text()) {
			err = fmt.Errorf("the %d bytes of output differ from the %d printed", len(seen.Output), len(file.text()))
		}
		return err
	})
	return took, err
}
