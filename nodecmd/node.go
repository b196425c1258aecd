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

	"codex-node/nodecmd/assistant"
	"codex-node/nodecmd/catalog"
	"codex-node/nodecmd/chat"
	"codex-node/nodecmd/request"
	"codex-node/nodecmd/terminals"
	"codex-node/nodecmd/upload"
	"codex-node/pty/login"
	"codex-node/store"
	"codex-node/store/logqueue"
	"codex-node/store/paths"
)

// Options configure a Node. Paths are absolute.
type Options struct {
	// Version is this program's.
	Version string
	// Name is this computer's in the Gateway.
	Name      string
	CodexHome string
	// SQLiteHome is CODEX_SQLITE_HOME, if set.
	SQLiteHome string
	// Codex is the program. Without it, no command that runs it is declared.
	Codex string
	// Env is the node's own environment, from which Codex's is made.
	Env []string
	// CacheDir holds the search index. Without it, each search reads the threads.
	CacheDir     string
	UploadDir    string
	Surface      Surface
	KeepDetached time.Duration
	// Notify is the user's command for events, and NotifyAfter how long a wait or a
	// turn must be for them to be told.
	Notify      string
	NotifyAfter time.Duration
	// NoDaemon forbids connecting to Codex's daemon.
	NoDaemon bool
	Log      *slog.Logger
}

// Node serves one Codex home. Its methods are safe for concurrent use.
type Node struct {
	options   Options
	catalog   *catalog.Catalog
	chat      *chat.Chat
	assistant *assistant.Assistant
	uploads   *upload.Staging
	terminals *terminals.Host
	user      *login.User
	declared  []*Command

	log     *slog.Logger // never blocks
	stopLog func()

	stopBackground context.CancelFunc
	background     sync.WaitGroup

	mu sync.Mutex
	// turns is cancelled and replaced by EndAll, which so ends the Chat turns that
	// began before it.
	turns    context.Context
	endTurns context.CancelFunc
}

// New starts a node's background work, which Close ends.
func New(options Options) *Node {
	n := &Node{options: options, uploads: upload.New(options.UploadDir)}
	n.log, n.stopLog = logqueue.New(options.Log)
	n.turns, n.endTurns = context.WithCancel(context.Background())
	n.catalog = catalog.Open(store.Options{Dir: options.CodexHome, SQLiteHome: options.SQLiteHome, Log: n.log})
	n.catalog.SetSearchCache(options.CacheDir, options.Surface.ReadOnly)
	if !options.NoDaemon {
		n.catalog.UseDaemon(options.Version)
	}
	n.user = login.NewUser(withoutWithheld(options.Env), n.log)
	if options.Codex != "" && !options.Surface.ReadOnly {
		n.user.Prepare()
	}
	n.terminals = terminals.NewHost(terminals.Options{Catalog: n.catalog, KeepDetached: options.KeepDetached, Log: n.log})
	n.chat = chat.New(n.catalog, n.codexCommand)
	level := options.Surface.assistantLevel()
	n.assistant = assistant.New(assistant.Options{Level: level, NodeName: options.Name, NotifyAfter: options.NotifyAfter, Catalog: n.catalog})
	for _, c := range n.table() {
		if c.runsCodex && options.Codex == "" {
			continue
		}
		if options.Surface.includes(c) {
			n.declared = append(n.declared, c)
		}
	}

	n.catalog.CanContinue = slices.Contains(n.Commands(), continueCommand)

	var ctx context.Context
	ctx, n.stopBackground = context.WithCancel(context.Background())
	n.background.Go(func() { n.catalog.Run(ctx) })
	n.background.Go(func() { n.catalog.KeepSearchIndex(ctx, level >= assistant.Read) })
	n.background.Go(func() { n.assistant.Run(ctx) })
	n.background.Go(func() { n.uploads.Run(ctx) }) // also for files from when uploads were allowed
	if options.Notify != "" {
		n.background.Go(func() { n.notify(ctx) })
	}
	return n
}

// Close ends every terminal and releases the home.
func (n *Node) Close() error {
	defer n.stopLog()
	n.terminals.Close()
	n.stopBackground()
	n.background.Wait()
	n.user.Close()
	return n.catalog.Close()
}

// EndAll ends every Codex that the node started. The reason completes the
// sentence "ended because".
func (n *Node) EndAll(reason string) {
	n.mu.Lock()
	n.endTurns()
	n.turns, n.endTurns = context.WithCancel(context.Background())
	n.mu.Unlock()
	n.terminals.EndAll(reason)
}

// untilEndAll returns a context that EndAll cancels.
func (n *Node) untilEndAll(ctx context.Context) (context.Context, func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(n.turns, cancel)
	return ctx, func() { stop(); cancel() }
}

// Assistant has the tools to publish, which at the level Off are none.
func (n *Node) Assistant() *assistant.Assistant { return n.assistant }

// Commands returns the names of the declared commands.
func (n *Node) Commands() []string { return namesOf(n.declared) }

// Capabilities returns those that the declared commands belong to.
func (n *Node) Capabilities() (names []string) {
	for _, c := range n.declared {
		if c.capability != "" && !slices.Contains(names, c.capability) {
			names = append(names, c.capability)
		}
	}
	if n.catalog.CanContinue {
		names = append(names, homeIDCapability)
	}
	return names
}

// NeedingApproval returns what the Gateway's owner must approve when it is added:
// the commands, and the one capability that can be added without a command.
func (n *Node) NeedingApproval() []string {
	if n.catalog.CanContinue {
		return append(n.Commands(), homeIDCapability)
	}
	return n.Commands()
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
func (n *Node) Call(ctx context.Context, c *Command, params []byte, permit *request.Permit) (payload jsontext.Value, err error) {
	defer n.finishRequest(c.Name, &err)
	if !c.writesFile { // an upload belongs to no home, and its params are large
		if err := n.catalog.CheckHomeID(params); err != nil {
			return nil, err
		}
	}
	if c.RunsTurn {
		var done func()
		ctx, done = n.untilEndAll(ctx)
		defer done()
	}
	if c.page != nil {
		return c.page(ctx, params, permit)
	}
	return c.call(ctx, params)
}

// finishRequest, deferred, keeps a panic to the request that caused it, and logs the
// cause of a failure, which the Gateway is not told.
func (n *Node) finishRequest(command string, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
	}
	if errors.Is(*err, paths.ErrNoAnswer) {
		*err = request.Unavailable(paths.ErrNoAnswer.Error(), *err)
	}
	if *err != nil && !errors.Is(*err, context.Canceled) && request.Public(*err).Cause != nil {
		n.log.Error("a command failed", "command", command, "error", *err)
	}
}
