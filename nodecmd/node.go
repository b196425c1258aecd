// Package nodecmd holds the commands that a Gateway may call: which are declared,
// and what each does with a Codex home and its terminals. It knows no transport.
package nodecmd

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/catalog"
	"codex-node/nodecmd/chat"
	"codex-node/nodecmd/request"
	"codex-node/nodecmd/upload"
	"codex-node/pty"
	"codex-node/store"
)

// Options configure a Node. Paths are absolute.
type Options struct {
	CodexHome string
	// SQLiteHome is CODEX_SQLITE_HOME, if set.
	SQLiteHome string
	// Codex is the program. Without it, no command that runs it is declared.
	Codex string
	// Env is the node's own environment, from which Codex's is made.
	Env          []string
	UploadDir    string
	Surface      Surface
	KeepDetached time.Duration
	Log          *slog.Logger
}

// Node serves one Codex home. Its methods are safe for concurrent use.
type Node struct {
	options   Options
	catalog   *catalog.Catalog
	chat      *chat.Chat
	uploads   *upload.Staging
	terminals *pty.Host
	declared  []*Command

	stopUpkeep context.CancelFunc
	upkeep     sync.WaitGroup

	mu sync.Mutex
	// trust ends at EndAll, and with it every command that began before.
	trust    context.Context
	endTrust context.CancelFunc
}

// New starts a node's background work, which Close ends.
func New(options Options) *Node {
	n := &Node{options: options, uploads: upload.New(options.UploadDir)}
	n.trust, n.endTrust = context.WithCancel(context.Background())
	n.terminals = pty.NewHost(pty.Options{KeepDetached: options.KeepDetached, Locate: n.locate, Busy: n.turnRunning, Log: options.Log})
	n.catalog = catalog.Open(store.Options{Dir: options.CodexHome, SQLiteHome: options.SQLiteHome, Log: options.Log})
	n.catalog.Activity.Held = n.terminals.OpenSince
	n.chat = chat.New(n.catalog, n.codex)
	n.declared = slices.DeleteFunc(n.table(), func(c *Command) bool {
		return !options.Surface.includes(c) || c.runsCodex && options.Codex == ""
	})

	var ctx context.Context
	ctx, n.stopUpkeep = context.WithCancel(context.Background())
	n.upkeep.Go(func() { n.catalog.Run(ctx) })
	n.upkeep.Go(func() { n.uploads.Run(ctx) }) // also for files from when uploads were allowed
	return n
}

// Close ends every terminal and releases the home.
func (n *Node) Close() error {
	n.terminals.Close()
	n.stopUpkeep()
	n.upkeep.Wait()
	return n.catalog.Close()
}

// EndAll ends every Codex that the node started. The reason completes the
// sentence "ended because".
func (n *Node) EndAll(why string) {
	n.mu.Lock()
	n.endTrust()
	n.trust, n.endTrust = context.WithCancel(context.Background())
	n.mu.Unlock()
	n.terminals.EndAll(why)
}

// whileTrusted returns a context that EndAll cancels.
func (n *Node) whileTrusted(ctx context.Context) (context.Context, func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(n.trust, cancel)
	return ctx, func() { stop(); cancel() }
}

// Commands returns the names of the declared commands.
func (n *Node) Commands() []string { return namesOf(n.declared) }

// Capabilities returns those that the declared commands belong to.
func (n *Node) Capabilities() (names []string) {
	for _, c := range n.declared {
		if c.capability != "" && !slices.Contains(names, c.capability) {
			names = append(names, c.capability)
		}
	}
	return names
}

// Find returns a declared command.
func (n *Node) Find(name string) (*Command, error) {
	for _, c := range n.declared {
		if c.Name == name {
			return c, nil
		}
	}
	return nil, request.Invalid("the command %.100q is not declared by this node", name)
}

// Call runs a command that is not a terminal. Show its error through request.Public.
func (n *Node) Call(ctx context.Context, c *Command, params []byte) (payload jsontext.Value, err error) {
	defer n.conclude(c.Name, &err)
	if c.RunsTurn {
		var done func()
		ctx, done = n.whileTrusted(ctx)
		defer done()
	}
	return c.call(ctx, params)
}

// conclude, deferred, keeps a panic to the request that caused it, and logs the
// cause of a failure, which the Gateway is not told.
func (n *Node) conclude(command string, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
	}
	if *err != nil && !errors.Is(*err, context.Canceled) && request.Public(*err).Cause != nil {
		n.options.Log.Error("a command failed", "command", command, "error", *err)
	}
}
