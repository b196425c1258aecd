package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
)

// becomeUser is borrowUser with no way back to root.
func becomeUser(name string) error {
	if _, err := borrowUser(name); err != nil || name == "" {
		return err
	}
	uid, gid := os.Geteuid(), os.Getegid()
	return errors.Join(syscall.Setresgid(gid, gid, gid), syscall.Setresuid(uid, uid, uid))
}

// borrowUser makes the named user's places the default ones and, for root, takes
// on that user's identity, so that nothing of root's is left in their folders.
// With no name it does nothing.
//
// Root stays only as the saved user id, which no program started from here inherits.
func borrowUser(name string) (privileged, error) {
	if name == "" {
		return unchanged, nil
	}
	account, err := lookUpAccount(name)
	if err != nil {
		return nil, err
	}
	if account.uid == os.Geteuid() {
		return unchanged, nil
	}
	err = errors.Join(os.Setenv("HOME", account.home), os.Setenv("USER", name),
		os.Unsetenv("XDG_CONFIG_HOME"), os.Unsetenv("XDG_RUNTIME_DIR"))
	if err != nil || !isRoot() {
		return unchanged, err
	}
	drop := func() error { return syscall.Setresuid(account.uid, account.uid, 0) }
	if err := errors.Join(syscall.Setgroups(account.groups), syscall.Setresgid(account.gid, account.gid, 0), drop()); err != nil {
		return nil, fmt.Errorf("acting as %s: %w", name, err)
	}
	return func(act func() error) error {
		if err := errors.Join(syscall.Setresuid(0, 0, 0), syscall.Setresgid(0, 0, 0)); err != nil {
			return fmt.Errorf("acting as root again: %w", err)
		}
		return errors.Join(act(), syscall.Setresgid(account.gid, account.gid, 0), drop())
	}, nil
}

type linuxAccount struct {
	uid, gid int
	groups   []int
	home     string
}

// lookUpAccount asks getent and id, because without cgo os/user misses the
// accounts that come from a directory service.
func lookUpAccount(name string) (linuxAccount, error) {
	const uidField, gidField, homeField = 2, 3, 5
	entry, err := exec.Command("getent", "passwd", "--", name).Output()
	fields := strings.Split(string(entry), ":")
	if _, absent := errors.AsType[*exec.ExitError](err); absent || err == nil && (len(fields) <= homeField || fields[0] != name) {
		return linuxAccount{}, fmt.Errorf("there is no user named %q", name)
	}
	groups, groupsErr := exec.Command("id", "-G", "--", name).Output()
	if err := errors.Join(err, groupsErr); err != nil {
		return linuxAccount{}, fmt.Errorf("looking up user %s: %w", name, err)
	}
	var ids []int
	for _, field := range append([]string{fields[uidField], fields[gidField]}, strings.Fields(string(groups))...) {
		id, err := strconv.Atoi(field)
		if err != nil {
			return linuxAccount{}, fmt.Errorf("looking up user %s: %w", name, err)
		}
		ids = append(ids, id)
	}
	return linuxAccount{uid: ids[0], gid: ids[1], groups: ids[2:], home: fields[homeField]}, nil
}
