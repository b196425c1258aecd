package nodecmd

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/activity"
	"codex-node/pty"
	"codex-node/store/text"
	"codex-node/store/threads"
)

const (
	locateTimeout = 5 * time.Second
	// recentThreads is how far down the list a new conversation is looked for.
	recentThreads = 100
	// enterToTurn is how soon after Enter Codex records the start of a turn.
	enterToTurn = 3 * time.Second
)

// turnRunning errs on the side of yes, since no ends the process.
func (n *Node) turnRunning(thread string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), locateTimeout)
	defer cancel()
	if _, err := n.catalog.List.Thread(ctx, thread); err != nil {
		return !errors.Is(err, threads.ErrNotListed)
	}
	return n.catalog.Activity.Status(ctx, thread) == activity.Active
}

func (n *Node) listThreads(ctx context.Context, params []byte) (jsontext.Value, error) {
	n.locateNewConversations() // on some systems our terminals are the only sign of an open thread
	return n.catalog.ListThreads(ctx, params)
}

func (n *Node) locateNewConversations() {
	if slices.ContainsFunc(n.terminals.Terminals(), func(t pty.Info) bool { return t.Thread == "" }) {
		n.terminals.Relocate()
	}
}

// locate finds the thread that each terminal is on. Codex does not say.
func (n *Node) locate(terminals []pty.Info) {
	ctx, cancel := context.WithTimeout(context.Background(), locateTimeout)
	defer cancel()
	holders := n.catalog.Activity.Holders()
	for i := range terminals {
		t := &terminals[i]
		found := n.heldBy(ctx, t, holders)
		if found == "" && t.Thread == "" {
			found = n.begunIn(ctx, t, terminals, holders)
		}
		if found != "" && !isTaken(found, terminals) {
			t.Thread = found
		}
	}
}

// heldBy returns the latest listed thread that the terminal's own Codex has open.
func (n *Node) heldBy(ctx context.Context, t *pty.Info, holders map[string]int) string {
	latest := &threads.Thread{}
	for id, pid := range holders {
		if !t.Owns(pid) {
			continue
		}
		if thread, err := n.catalog.List.Thread(ctx, id); err == nil && thread.RecencyMs >= latest.RecencyMs {
			latest = thread
		}
	}
	return latest.ID
}

// begunIn finds a new conversation where the holder is no help: it is Codex's
// daemon, or the system does not tell. The thread must be younger than the
// terminal, in its folder, have had its latest turn started from it, and be the
// only such thread.
func (n *Node) begunIn(ctx context.Context, t *pty.Info, terminals []pty.Info, holders map[string]int) (id string) {
	seen := 0
	for thread, err := range n.catalog.List.All(ctx, threads.Query{Expected: recentThreads}) {
		seen++
		if err != nil || seen > recentThreads { // on an error, the next look may do better
			break
		}
		pid, held := holders[thread.ID]
		if thread.CreatedAt.Unix() < t.Started.Unix() || isTaken(thread.ID, terminals) ||
			held && slices.ContainsFunc(terminals, func(other pty.Info) bool { return other.Owns(pid) }) ||
			!promptedFrom(t, thread) || !sameFolder(thread.Cwd, t.Request.Command.Dir) {
			continue
		}
		if id != "" {
			return ""
		}
		id = thread.ID
	}
	return id
}

func promptedFrom(t *pty.Info, thread *threads.Thread) bool {
	if args := t.Request.Command.Args; len(args) > 0 {
		if !thread.Named && text.OneLine(args[len(args)-1], threads.MaxLabel) == thread.Title {
			return true
		}
	}
	return slices.ContainsFunc(t.Enters, func(enter time.Time) bool {
		delay := thread.RecencyMs - enter.UnixMilli()
		return delay >= 0 && delay <= enterToTurn.Milliseconds()
	})
}

func isTaken(thread string, terminals []pty.Info) bool {
	return slices.ContainsFunc(terminals, func(t pty.Info) bool { return t.Thread == thread })
}

// sameFolder sees through links, which Codex resolves.
func sameFolder(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}
