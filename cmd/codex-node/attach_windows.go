package main

import (
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// sizePoll stands in for a signal: a console reports a new size only among its input records.
const sizePoll = 200 * time.Millisecond

// watchWindow has the console obey escape sequences, and returns a channel that is
// ready when the window may have a new size.
func watchWindow() (changes <-chan time.Time, restore func()) {
	console := windows.Handle(os.Stdout.Fd())
	var mode uint32
	// The caller has checked that this is a console.
	_ = windows.GetConsoleMode(console, &mode)
	_ = windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING|windows.DISABLE_NEWLINE_AUTO_RETURN)
	return time.Tick(sizePoll), func() { _ = windows.SetConsoleMode(console, mode) }
}
