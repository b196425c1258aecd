//go:build !linux

package main

// There is nobody else to be where every service runs as the user who installed it.

func becomeUser(string) error               { return nil }
func borrowUser(string) (privileged, error) { return unchanged, nil }
