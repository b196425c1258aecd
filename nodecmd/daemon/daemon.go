// Package daemon talks to Codex's daemon, the background process in which Codex's
// windows run their threads. [Client.Follow] and [Client.Pending] learn what those
// threads wait for; [Client.Ask], [Client.Send] and [Client.Interrupt] act on one.
//
// The daemon gives every client all of Codex's powers, and the user's own windows
// depend on it. So this package keeps to these rules, whatever its caller does:
//
//   - It never starts a daemon, and is never its first client: see guard.go.
//   - It has no code that answers a request. Even an error in reply would reject the
//     user's approval.
//   - It loads no thread, and stays subscribed to none, which would keep it loaded.
//   - It calls a fixed set of methods, and passes on no caller's JSON.
package daemon

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"codex-node/store"
	"codex-node/store/threads"
)

// The routine reasons for which the daemon is of no use.
var (
	ErrOff         = errors.New("connecting to Codex's daemon is turned off")
	ErrUnsupported = errors.New("connecting to Codex's daemon is not supported on this system")
	ErrNotRunning  = errors.New("no Codex daemon is running")
	// ErrFirstClient passes once a window has used the daemon. Trying again costs the daemon nothing.
	ErrFirstClient = errors.New("no window is known to have used Codex's daemon since it started")
	// ErrNotHeld means that a thread is open in another process, or in none.
	ErrNotHeld = errors.New("the thread is not open in Codex's daemon")
)

// The faults of a daemon.
var (
	ErrOwner   = errors.New("the socket of Codex's daemon is served by another user")
	ErrStalled = errors.New("no answer from Codex's daemon")
)

const (
	// callTimeout is how long the daemon may take to answer. It needs milliseconds.
	callTimeout = 5 * time.Second
	// noticeTimeout is how long it may take to send what follows from a call, such as a
	// request that it repeats to a new subscriber.
	noticeTimeout = time.Second
	// proofTimeout is how long an action waits for a sign of another client. The
	// daemon writes its log every 10 s.
	proofTimeout = 11 * time.Second
)

// Client reaches the daemon of one Codex home. It holds no connection between calls,
// and is safe for concurrent use. Every method of a nil Client returns [ErrOff].
type Client struct {
	home    *store.Home
	list    *threads.List
	version string

	uid                       int // whom the daemon must run as
	callTimeout, proofTimeout time.Duration

	mu sync.Mutex
	// seen is the daemon that was dialled last, and proven is the last one that is
	// known to have had another client.
	seen, proven instance
}

// instance is one run of the daemon.
type instance struct {
	pid int
	// startedAt is when it made its socket.
	startedAt time.Time
}

// New does not connect yet. version is this program's.
func New(home *store.Home, list *threads.List, version string) *Client {
	return &Client{
		home: home, list: list, version: version,
		uid: os.Geteuid(), callTimeout: callTimeout, proofTimeout: proofTimeout,
	}
}

// PID returns the process id of a daemon that answers. It does not introduce itself,
// so the daemon does not count it as a client.
func (c *Client) PID(ctx context.Context) (int, error) {
	if c == nil {
		return 0, ErrOff
	}
	conn, err := c.dial(ctx)
	if err != nil {
		return 0, err
	}
	conn.close()
	return conn.daemon.pid, nil
}
