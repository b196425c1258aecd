// Package catalog lists, searches and reads the threads of a Codex home, for the
// Gateway, its assistant and the command line.
//
// [Catalog.ListThreads], [Catalog.ListTurns] and [Catalog.ReadTranscript] take the params
// of a Gateway's command and return its payload. The other methods take and return Go
// values. Every error is a *request.Error, or the context's.
package catalog

import (
	"context"
	"errors"
	"io/fs"

	"codex-node/nodecmd/activity"
	"codex-node/nodecmd/daemon"
	"codex-node/nodecmd/request"
	"codex-node/store"
	"codex-node/store/history"
	"codex-node/store/rollout"
	"codex-node/store/search"
	"codex-node/store/sqlite"
	"codex-node/store/threads"
)

// maxCursor is the Gateway's limit, in UTF-16 units.
const maxCursor = 4096

// Catalog is a Codex home with all that reads it. It is safe for concurrent use.
type Catalog struct {
	Home     *store.Home
	List     *threads.List
	History  *history.Reader
	Searcher *search.Searcher
	Activity *activity.Tracker
	// Daemon is nil, which connects to nothing, until UseDaemon is called.
	Daemon *daemon.Client

	// CanContinue says that Chat may continue this home's threads. Set it before use.
	CanContinue bool
}

// Open never fails: a fault shows in each answer until it has cleared.
func Open(options store.Options) *Catalog {
	home := store.Open(options)
	list := threads.NewList(home)
	tracker := activity.NewTracker(home, list)
	return &Catalog{
		Home: home, List: list, Activity: tracker,
		History:  history.NewReader(home, list, tracker.IsActive),
		Searcher: search.New(home, list, search.Cache{}),
	}
}

// UseDaemon allows connections to Codex's daemon. Call it before any other method,
// with this program's version.
func (c *Catalog) UseDaemon(version string) {
	c.Daemon = daemon.New(c.Home, c.List, version)
	c.Activity.UseDaemon(c.Daemon)
}

// Run does a service's background work until ctx ends.
func (c *Catalog) Run(ctx context.Context) { c.List.Run(ctx) }

// Close releases the home.
func (c *Catalog) Close() error {
	c.Activity.Close()
	return c.Home.Close()
}

// Thread returns a thread that the list would show. Every other id gets one and the same refusal.
func (c *Catalog) Thread(ctx context.Context, id string) (*threads.Thread, error) {
	thread, err := c.List.Thread(ctx, id)
	return thread, Explain(err)
}

// Explain turns a fault of the store into words that may leave the machine.
func Explain(err error) error {
	_, explained := errors.AsType[*request.Error](err)
	fromContext := errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
	if err == nil || explained || fromContext {
		return err
	}
	switch kind := sqlite.Kind(err); {
	case kind != nil:
		return request.Unavailable("Codex's database is "+kind.Error(), err)
	case errors.Is(err, threads.ErrNotListed):
		return request.Invalid("threadId is not a listed Codex thread")
	case errors.Is(err, history.ErrStale):
		return request.Invalid("cursor is from before Codex migrated this thread; read it again from the start")
	case errors.Is(err, store.ErrConfig):
		return request.Unavailable("Codex's config.toml, or one of its system settings files, cannot be read", err)
	case errors.Is(err, rollout.ErrTooLarge):
		return request.Unavailable(rollout.ErrTooLarge.Error(), err)
	case errors.Is(err, fs.ErrPermission):
		return request.Unavailable("the node has no permission to read the thread's rollout", err)
	}
	return request.Unavailable("the thread's rollout cannot be read", err)
}
