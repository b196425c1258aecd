// Package login finds the environment that the user would have after logging in.
// A service gets few of those variables: none of the keys, proxies or locale that a
// shell's profile sets. The values are only ever held in memory.
package login

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Get returns a variable's value, or "". Of two with one name the later counts, as it
// does for a program that is started with them.
func Get(env []string, name string) string {
	for _, variable := range slices.Backward(env) {
		if other, value, _ := strings.Cut(variable, "="); key(other) == key(name) {
			return value
		}
	}
	return ""
}

// Set returns a copy of env in which the variable has that value.
func Set(env []string, name, value string) []string {
	others := slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		other, _, _ := strings.Cut(variable, "=")
		return key(other) == key(name)
	})
	return append(others, name+"="+value)
}

// key is equal for two spellings of one variable's name.
func key(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

// overlay returns the service's variables with those of a login on top. A login
// replaces PATH, so the service's folders are added to its end: Codex's interpreter
// may be in one of them.
func overlay(service, login []string) []string {
	folders := filepath.SplitList(Get(login, "PATH"))
	for _, folder := range filepath.SplitList(Get(service, "PATH")) {
		if !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	env := service
	for _, variable := range login {
		name, value, _ := strings.Cut(variable, "=")
		env = Set(env, name, value)
	}
	return Set(env, "PATH", strings.Join(folders, string(filepath.ListSeparator)))
}
