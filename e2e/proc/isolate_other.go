//go:build !linux

package proc

import "errors"

// Isolate refuses: only Linux can keep the real programs off the network.
func Isolate(func() error, func() int) (int, error) {
	return 1, errors.New("this needs Linux, whose namespaces keep the real programs off the network")
}
