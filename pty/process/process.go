// Package process runs a program so that it can be ended together with all that
// it starts: in a session of its own on Unix, and in a job object on Windows.
// What leaves that group, as Codex's daemon does, is spared.
package process

import "time"

const (
	// HangUpGrace is how long a program gets to tidy up before it is killed.
	HangUpGrace = 2 * time.Second
	// killTimeout gives up on a process that cannot be killed, such as one that is
	// stuck on a dead network disk or was started with sudo.
	killTimeout = 2 * time.Second
	// pollInterval is how often a group that is being ended is checked for survivors.
	pollInterval = 20 * time.Millisecond
)

// Command is a program to run. No shell reads any part of it.
type Command struct {
	Path string
	Args []string // without the program's own name
	Env  []string
	Dir  string
}

// Exit is how a program ended. Code is 0 when a signal ended it.
type Exit struct{ Code, Signal int }

// Wait returns once the group's first program has exited. Any number of
// goroutines may call it.
func (g *Group) Wait() Exit {
	<-g.exited
	return g.exit
}
