package account

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
)

// Lookup finds a user by name. It asks getent and id, because without cgo os/user
// misses the accounts that come from a directory service.
func Lookup(name string) (*Account, error) {
	const uidField, gidField, homeField = 2, 3, 5
	entry, err := exec.Command("getent", "passwd", "--", name).Output()
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran {
		return nil, fmt.Errorf("looking up user %s: %w", name, err)
	}
	fields := strings.Split(string(entry), ":")
	if len(fields) <= homeField || fields[0] != name { // getent also answers to a number
		return nil, fmt.Errorf("there is no user named %q", name)
	}
	groups, err := exec.Command("id", "-G", "--", name).Output()
	if err != nil {
		return nil, fmt.Errorf("looking up user %s: %w", name, err)
	}
	var ids []int
	for _, field := range append([]string{fields[uidField], fields[gidField]}, strings.Fields(string(groups))...) {
		id, err := strconv.Atoi(field)
		if err != nil {
			return nil, fmt.Errorf("looking up user %s: %w", name, err)
		}
		ids = append(ids, id)
	}
	return &Account{Name: name, UID: ids[0], GID: ids[1], Groups: ids[2:], Home: fields[homeField]}, nil
}

// Assume has root act as the account, with AsRoot as the way back. Root stays only
// as the saved user id, which no program started from here inherits.
func (a *Account) Assume() error {
	if err := syscall.Setgroups(a.Groups); err != nil {
		return fmt.Errorf("acting as %s: %w", a.Name, err)
	}
	if err := syscall.Setresgid(a.GID, a.GID, 0); err != nil {
		return fmt.Errorf("acting as %s: %w", a.Name, err)
	}
	if err := syscall.Setresuid(a.UID, a.UID, 0); err != nil {
		return fmt.Errorf("acting as %s: %w", a.Name, err)
	}
	return nil
}

// AsRoot, after Assume, calls act as root and then acts as the account again.
func (a *Account) AsRoot(act func() error) error {
	if err := syscall.Setresuid(0, 0, 0); err != nil {
		return fmt.Errorf("acting as root again: %w", err)
	}
	err := syscall.Setresgid(0, 0, 0)
	if err == nil {
		err = act()
	}
	return errors.Join(err, a.Assume())
}

// Rerun has root run its own command line again as the account, in place of this
// process, so that every default and every ~ means what it does to that user.
// There is no way back to root. It returns only if it fails.
func (a *Account) Rerun() error {
	if err := a.Assume(); err != nil {
		return err
	}
	signal.Reset() // so that a signal which was ignored when we started, as under nohup, stays ignored
	// This name leads to the program even if it is in a folder that only root may enter.
	err := syscall.Exec("/proc/self/exe", os.Args, a.Environ())
	return fmt.Errorf("running this program as %s: %w", a.Name, err)
}
