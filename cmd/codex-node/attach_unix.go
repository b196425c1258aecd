//go:build unix

package main

import (
	"os"
	"os/signal"
	"syscall"
)

// watchWindow returns a channel that is ready when the window may have a new size.
func watchWindow() (changes <-chan os.Signal, restore func()) {
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	return resized, func() { signal.Stop(resized) }
}
