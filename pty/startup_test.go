package pty

import (
	"bytes"
	"testing"
)

// FuzzFilterInput checks that a viewer's colours are found among any input, and that
// what the user typed around them reaches the program.
func FuzzFilterInput(f *testing.F) {
	f.Add([]byte("ls\r"), []byte("\x1b[A"))
	f.Add([]byte("\x1b]11;never ended"), []byte("\x1b[12;3R\x1b[?62;4c"))
	const foreground, background = "\x1b]10;rgb:0000/0000/0000\a", "\x1b]11;rgb:ffff/ffff/ffff\x1b\\"
	f.Fuzz(func(t *testing.T, before, after []byte) {
		input := bytes.Join([][]byte{before, after}, []byte(foreground+background))
		running := startup{hasAnswer: make(chan struct{}, 1)}
		if passed := running.filterInput(bytes.Clone(input)); !bytes.Equal(passed, input) || !running.answered {
			t.Fatalf("a running program got %q of %q; answered is %v", passed, input, running.answered)
		}
		if terminalReply.Match(before) || terminalReply.Match(after) {
			return
		}
		ended := startup{wasLate: true, hasAnswer: make(chan struct{}, 1)}
		passed := ended.filterInput(input)
		if string(passed) != string(before)+string(after) || string(ended.foreground) != foreground || string(ended.background) != background {
			t.Errorf("%q was taken for the typing %q and the colours %q and %q", input, passed, ended.foreground, ended.background)
		}
	})
}
