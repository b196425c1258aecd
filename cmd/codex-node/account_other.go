//go:build !linux

package main

// becomeUser has nothing to do where every service runs as the user who installed it.
func becomeUser(string) (privileged, error) { return unchanged, nil }
