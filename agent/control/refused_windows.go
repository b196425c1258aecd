package control

import (
	"errors"

	"golang.org/x/sys/windows"
)

// nobodyListens reports whether a dial found only the socket that a crash left.
func nobodyListens(err error) bool { return errors.Is(err, windows.WSAECONNREFUSED) }
