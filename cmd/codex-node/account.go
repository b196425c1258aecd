package main

import (
	"os"
	"os/user"
	"strconv"
)

// privileged runs a function with the rights that the program was started with.
type privileged func(func() error) error

func unchanged(act func() error) error { return act() }

func isRoot() bool { return os.Geteuid() == 0 }

func userName(uid int) string {
	id := strconv.Itoa(uid)
	if account, err := user.LookupId(id); err == nil {
		return account.Username
	}
	if name := os.Getenv("USER"); name != "" && uid == os.Geteuid() {
		return name
	}
	return id
}
