package daemon

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"codex-node/store"
	"codex-node/store/live"
	"codex-node/store/rollout"
	"codex-node/store/sqlite"
)

// The first client to initialize gives its name to the daemon, which until it ends stores
// that name as the originator of new threads and sends it to the model's provider. So we
// initialize only with proof that another client has done so, in this run of the daemon.
//
// A loaded thread, a running turn and a user's message prove nothing: a restarted daemon
// loads its threads again, continues their turns and takes queued messages by itself. Nor
// does any connection, since the command that starts the daemon connects under a name that
// does not count. There are two proofs, each for cases that the other misses:
//
//   - A thread that the daemon holds has a turn that a window started, after the daemon
//     did. This is known at once, and stays in the rollout.
//   - The daemon's log has a request from a client that counts. This also covers editors,
//     and a window in which nothing was typed; but it is up to 10 s late, and is pruned.

const (
	clientName = "codex-node"
	logFile    = "logs_2.sqlite"
)

// codexClients are those of Codex's own parts whose name is known to count.
var codexClients = []string{"codex-tui", "codex_exec", "codex_vscode", "Codex Desktop", clientName}

// loggedRequest matches the start of a log row that was written while a client's request was served.
var loggedRequest = regexp.MustCompile(`^app_server\.request\{[^}]* rpc\.transport="unix_socket" [^}]* app_server\.client_name="([^"]+)"`)

// unwantedNotifications are frequent or large notifications that the daemon need not send.
var unwantedNotifications = []string{
	"item/started", "item/agentMessage/delta", "item/plan/delta", "item/commandExecution/outputDelta",
	"item/reasoning/summaryTextDelta", "item/reasoning/textDelta", "item/fileChange/patchUpdated", "turn/diff/updated",
}

// connect returns an initialized connection. It is the only caller of initialize.
func (c *Client) connect(ctx context.Context) (*conn, error) {
	if c == nil {
		return nil, ErrOff
	}
	// A daemon that we have dialled before is left alone until there is proof.
	_, madeAt, err := c.findSocket()
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	seen := c.seen
	c.mu.Unlock()
	if seen.startedAt.Equal(madeAt) && !c.hadClient(ctx, seen) {
		return nil, ErrFirstClient
	}

	// The proof is checked for the process at the other end of this very connection, so
	// no restart can come between the two.
	conn, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	if !c.hadClient(ctx, conn.daemon) {
		conn.close()
		return nil, ErrFirstClient
	}
	if err := conn.initialize(ctx, c.version); err != nil {
		conn.close()
		return nil, err
	}
	return conn, nil
}

func (c *conn) initialize(ctx context.Context, version string) error {
	var params struct {
		ClientInfo struct {
			Name    string `json:"name"`
			Version string `json:"version"`
		} `json:"clientInfo"`
		Capabilities struct {
			Unwanted []string `json:"optOutNotificationMethods"`
		} `json:"capabilities"`
	}
	params.ClientInfo.Name = clientName
	params.ClientInfo.Version = version
	params.Capabilities.Unwanted = unwantedNotifications
	if _, err := c.call(ctx, "initialize", params); err != nil {
		return err
	}
	return c.write(ctx, 0, "initialized", nil)
}

// hadClient reports whether there is proof that another client has initialized. What
// cannot be read is no proof.
func (c *Client) hadClient(ctx context.Context, daemon instance) bool {
	c.mu.Lock()
	proven := c.proven
	c.mu.Unlock()
	if proven.pid == daemon.pid && proven.startedAt.Equal(daemon.startedAt) {
		return true
	}
	if !c.ranTypedTurn(ctx, daemon) && !c.loggedClient(ctx, daemon) {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.proven = daemon
	return true
}

func (c *Client) locks() *live.Locks { return live.OpenLocks(live.Proc(), c.home.Path(store.LocksDir)) }

// ranTypedTurn is the first proof: the daemon holds a thread in which a window has started
// a turn during this run of the daemon.
func (c *Client) ranTypedTurn(ctx context.Context, daemon instance) bool {
	for id, holder := range c.locks().All() {
		if holder.PID != 0 && holder.PID != daemon.pid {
			continue
		}
		thread, err := c.list.Thread(ctx, id)
		if err != nil {
			continue
		}
		typedAt, found := rollout.TypedSince(ctx, c.home.Path(thread.File), daemon.startedAt)
		if !found || typedAt.Before(holder.Since) {
			continue
		}
		// macOS does not tell who holds a lock, and it may be a window without the daemon.
		if holder.PID != 0 || c.loggedThread(ctx, daemon, id, typedAt) {
			return true
		}
	}
	return false
}

// loggedClient is the second proof: the daemon's log has a request from a client that counts.
func (c *Client) loggedClient(ctx context.Context, daemon instance) (found bool) {
	c.readLog(ctx, daemon.pid, nil, daemon.startedAt, func(start string) {
		if match := loggedRequest.FindStringSubmatch(start); match != nil && countsAsClient(match[1]) {
			found = true
		}
	})
	return found
}

// countsAsClient reports whether the daemon would adopt the name of this client, if it came
// first. It makes an exception for some of Codex's own parts, and a newer one may have more such.
func countsAsClient(client string) bool {
	return slices.Contains(codexClients, client) || !strings.HasPrefix(strings.ToLower(client), "codex")
}

// loggedThread reports whether the daemon has worked on a thread since a time.
func (c *Client) loggedThread(ctx context.Context, daemon instance, id string, since time.Time) (found bool) {
	c.readLog(ctx, daemon.pid, id, since, func(string) { found = true })
	return found
}

// readLog calls each with the start of the rows that a process has logged since a time, about
// a thread or, if threadID is nil, about none. Codex keeps 1,000 rows of each such kind.
func (c *Client) readLog(ctx context.Context, pid int, threadID any, since time.Time, each func(start string)) {
	config, err := c.home.Config()
	if err != nil {
		return
	}
	file := sqlite.New("logs")
	defer file.Close()
	state, err := file.Refresh(ctx, filepath.Join(config.DatabaseDir, logFile))
	if err != nil || !state.Ready {
		return
	}
	// A process is named "pid:PID:UUID", and ";" is the character after ":".
	const query = `SELECT substr(feedback_log_body, 1, 600) FROM logs
		WHERE thread_id IS ? AND process_uuid > ? AND process_uuid < ? AND (ts, ts_nanos) >= (?, ?)`
	first, last := fmt.Sprintf("pid:%d:", pid), fmt.Sprintf("pid:%d;", pid)
	_ = state.Query(ctx, func(row sqlite.Row) { each(row.Text(0)) }, query, threadID, first, last, since.Unix(), int64(since.Nanosecond()))
}
