package console

import (
	"os"

	"golang.org/x/sys/windows"
)

// enableColour has the console act on colour sequences, which it prints as text otherwise.
func enableColour(terminal *os.File) bool {
	handle := windows.Handle(terminal.Fd())
	var mode uint32
	return windows.GetConsoleMode(handle, &mode) == nil &&
		windows.SetConsoleMode(handle, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
