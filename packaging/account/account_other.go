//go:build !linux

package account

import "errors"

// On macOS and Windows a service always runs as the user who installed it, so
// the program never has to act as another.
var errOnlyLinux = errors.New("acting as another user is possible only on Linux")

// Lookup finds a user by name, on Linux.
func Lookup(string) (*Account, error) { return nil, errOnlyLinux }

// Assume has root act as the account, on Linux.
func (*Account) Assume() error { return errOnlyLinux }

// AsRoot calls a function as root after Assume, on Linux.
func (*Account) AsRoot(func() error) error { return errOnlyLinux }

// Rerun has root run its command line again as the account, on Linux.
func (*Account) Rerun() error { return errOnlyLinux }
