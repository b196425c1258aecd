//go:build unix

package control

import (
	"errors"
	"syscall"
)

// nobodyListens reports whether a dial found only the socket that a crash left.
func nobodyListens(err error) bool { return errors.Is(err, syscall.ECONNREFUSED) }
