package pty

import "io"

// device is a pseudo-terminal with its program, as each system's startDevice
// provides it. Its methods may be called concurrently.
type device interface {
	// Read yields every byte that the program wrote and then an error, even if
	// something that the program started still holds the terminal.
	// Write may block while the program does not read, until Close.
	// Close releases the terminal.
	io.ReadWriteCloser
	// Wait returns once the program has exited.
	Wait() Exit
	// Owns reports whether a process belongs to the program's group.
	Owns(pid int) bool
	// resize does nothing after Close.
	resize(Size)
	// end stops the program's group, and returns when it is gone.
	end()
}
