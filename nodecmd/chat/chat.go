// Package chat lets the Gateway go on with a thread of this node. It answers Chat's
// codex.cli.sessions.list and codex.cli.session.resume, and the owner's
// codex.thread.send.v1 and codex.thread.interrupt.v1.
//
// A message goes to whoever holds the thread: to Codex's daemon, or else, if nobody has
// it open, to a Codex that we start for one turn. Any other holder could be reached only
// through Codex's queue, which may run a message hours later or never, so that is refused.
package chat

import (
	"context"
	"slices"
	"sync"

	"codex-node/nodecmd/catalog"
	"codex-node/pty/process"
)

// Chat is safe for concurrent use.
type Chat struct {
	catalog *catalog.Catalog
	launch  Launcher

	mu sync.Mutex
	// running has the threads in which Resume has a turn, with true where it runs in a
	// Codex that we started.
	running map[string]bool
}

// Launcher says how to run Codex with the given arguments, in dir or, if that is gone,
// somewhere else.
type Launcher func(ctx context.Context, dir string, args ...string) (process.Command, error)

// New returns the commands for a home, on which launch runs Codex.
func New(catalog *catalog.Catalog, launch Launcher) *Chat {
	return &Chat{catalog: catalog, launch: launch, running: map[string]bool{}}
}

// OwnTurns returns the threads whose turn would end with the node. One in the daemon would not.
func (c *Chat) OwnTurns() (ids []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, own := range c.running {
		if own {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// claim refuses a second turn in a thread before Codex has recorded the first.
func (c *Chat) claim(id string, own bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, running := c.running[id]; running {
		return notSent(turnIsRunning, nil)
	}
	c.running[id] = own
	return nil
}

func (c *Chat) release(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.running, id)
}
