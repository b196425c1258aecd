// Package pty runs programs on pseudo-terminals and keeps track of who is
// watching them. A Host owns the terminals; a Viewer is one visit to one of them.
package pty

import (
	"io"
	"time"
)

// hangUpGrace is how long a program gets to tidy up before it is killed.
const hangUpGrace = 2 * time.Second

// Command is a program to run. No shell reads any part of it.
type Command struct {
	Path string
	Args []string // without the program's own name
	Env  []string
	Dir  string
}

// Size is a terminal's size in cells.
type Size struct{ Cols, Rows int }

// Exit is how a program ended. Code is 0 when a signal ended it.
type Exit struct{ Code, Signal int }

// process is a program on a pseudo-terminal, as each system's startProcess
// provides it. Its methods may be called concurrently.
type process interface {
	// Read yields every byte that the program wrote and then an error, even if
	// something that the program started still holds the terminal.
	// Write may block while the program does not read, until Close.
	// Close releases the terminal.
	io.ReadWriteCloser
	// resize does nothing after Close.
	resize(Size)
	// wait returns once the program has exited.
	wait() Exit
	// end stops the program and all else in its session, and returns when they
	// are gone. What has left the session, as Codex's daemon does, is spared.
	end()
	// owns reports whether a process belongs to the program's session.
	owns(pid int) bool
}
