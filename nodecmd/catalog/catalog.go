// Package catalog answers the three commands that list and read Codex threads.
//
// [Catalog.Threads] and [Catalog.Transcript] do the work, for the command line
// too. The other methods take a command's params and return its payload. Every
// error is a *request.Error, or the context's.
package catalog

import (
	"context"
	"errors"
	"io/fs"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/request"
	"codex-node/store"
	"codex-node/store/rollout"
	"codex-node/store/sqlite"
)

// The Gateway's limits on strings, in UTF-16 units. It throws away a whole page
// for one that is too long.
const (
	maxID     = 256
	maxLabel  = 500
	maxCwd    = 4096
	maxCursor = 4096
)

// Catalog is safe for concurrent use.
type Catalog struct {
	home *store.Home
	rows rowCache
}

// New returns the catalog of a home.
func New(home *store.Home) *Catalog { return &Catalog{home: home} }

// ListedThread returns a thread that the list would show. Every other id gets
// one and the same refusal.
func ListedThread(ctx context.Context, home *store.Home, id string) (store.Thread, error) {
	t, err := home.Thread(ctx, id)
	return t, Explain(err)
}

// Explain turns a fault of the store into words that may leave the machine.
func Explain(err error) error {
	if _, ok := errors.AsType[*request.Error](err); ok || err == nil ||
		errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	switch kind := sqlite.Kind(err); {
	case kind != nil:
		return request.Unavailable("Codex's database is "+kind.Error(), err)
	case errors.Is(err, store.ErrNotListed):
		return request.Invalid("threadId is not a listed Codex thread")
	case errors.Is(err, store.ErrStale):
		return request.Invalid("cursor is from before Codex migrated this thread; read it again from the start")
	case errors.Is(err, store.ErrConfig):
		return request.Unavailable("Codex's config.toml cannot be read", err)
	case errors.Is(err, rollout.ErrTooLarge):
		return request.Unavailable(rollout.ErrTooLarge.Error(), err)
	case errors.Is(err, fs.ErrPermission):
		return request.Unavailable("the node has no permission to read the thread's rollout", err)
	}
	return request.Unavailable("the thread's rollout cannot be read", err)
}

// appendString appends a member. key holds the comma, quotes and colon.
func appendString(dst []byte, key, value string) []byte {
	dst, _ = jsontext.AppendQuote(append(dst, key...), value) // an invalid byte becomes U+FFFD
	return dst
}

// appendOptional leaves an empty value out, since the Gateway refuses a null.
func appendOptional(dst []byte, key, value string) []byte {
	if value == "" {
		return dst
	}
	return appendString(dst, key, value)
}

func appendInt(dst []byte, key string, value int64) []byte {
	return strconv.AppendInt(append(dst, key...), value, 10)
}

// closePage ends a page's array, and adds the cursors that it has.
func closePage(dst []byte, next, backwards string) jsontext.Value {
	dst = appendOptional(append(dst, ']'), `,"nextCursor":`, next)
	return append(appendOptional(dst, `,"backwardsCursor":`, backwards), '}')
}

// appendComma separates the elements of an array that dst ends in.
func appendComma(dst []byte) []byte {
	if dst[len(dst)-1] == '[' {
		return dst
	}
	return append(dst, ',')
}
