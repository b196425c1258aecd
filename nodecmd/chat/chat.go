// Package chat lets the Gateway's Chat go on with a thread of this node: it
// answers codex.cli.sessions.list and codex.cli.session.resume.
package chat

import (
	"sync"

	"codex-node/nodecmd/catalog"
	"codex-node/pty/process"
)

// Chat is safe for concurrent use.
type Chat struct {
	catalog *catalog.Catalog
	launch  func(dir string, args ...string) process.Command

	mu      sync.Mutex
	running map[string]bool // the threads in which Resume has a turn
}

// New returns the commands for a home. launch says how to run Codex on that home
// with the given arguments, in dir or, if that is gone, somewhere else.
func New(catalog *catalog.Catalog, launch func(dir string, args ...string) process.Command) *Chat {
	return &Chat{catalog: catalog, launch: launch, running: map[string]bool{}}
}
