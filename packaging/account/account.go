// Package account looks up the computer's users, and changes which of them this
// process acts as. Only Linux has a system service, so only there can it change.
//
// Root never works in a user's folders with its own identity, since the user
// could not change the files that it left there.
package account

import (
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
)

// Account is one of the computer's users.
type Account struct {
	Name     string
	UID, GID int
	Groups   []int
	Home     string
}

// IsRoot reports whether this process acts as root.
func IsRoot() bool { return os.Geteuid() == 0 }

// CurrentName returns the name of the user that this process acts as.
func CurrentName() string { return nameOf(os.Geteuid()) }

func nameOf(uid int) string {
	id := strconv.Itoa(uid)
	if found, err := user.LookupId(id); err == nil {
		return found.Username
	}
	// Without cgo, os/user misses the accounts that come from a directory service.
	if name := os.Getenv("USER"); name != "" && uid == os.Geteuid() {
		return name
	}
	return id
}

// Environ returns our environment, with the account's name and folders in place
// of those of the user who started us.
func (a *Account) Environ() []string {
	personal := []string{"HOME", "USER", "LOGNAME", "SHELL", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"}
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(personal, name)
	})
	return append(env, "HOME="+a.Home, "USER="+a.Name, "LOGNAME="+a.Name)
}
