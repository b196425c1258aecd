package daemon

import (
	"context"
	"slices"

	"codex-node/store/rawjson"
)

// Status is what a thread is doing in the daemon, in its words.
type Status string

// The statuses of a thread.
const (
	NotLoaded Status = "notLoaded" // not in this daemon; another process may have it
	Idle      Status = "idle"
	Active    Status = "active"
	Failed    Status = "systemError" // idle, after a turn that failed
)

// maxDepth ends a walk up a sub-agent's parents, should they form a circle.
const maxDepth = 16

// Thread is the state of a thread in the daemon.
type Thread struct {
	ID     string
	Status Status
	// WaitingOnApproval is also set for an MCP server's form.
	WaitingOnApproval  bool
	WaitingOnUserInput bool
}

// Waits reports whether the thread's turn has stopped for the user.
func (t Thread) Waits() bool { return t.WaitingOnApproval || t.WaitingOnUserInput }

// parseThread leaves Status empty for a word that we do not know.
func parseThread(id string, status rawjson.Value) Thread {
	t := Thread{ID: id}
	if word := Status(status.Get("type").Text()); slices.Contains([]Status{NotLoaded, Idle, Active, Failed}, word) {
		t.Status = word
	}
	for flag := range status.Get("activeFlags").Elements() {
		switch flag.Text() {
		case "waitingOnApproval":
			t.WaitingOnApproval = true
		case "waitingOnUserInput":
			t.WaitingOnUserInput = true
		}
	}
	return t
}

// thread returns the state that a status change reports.
func (m message) thread() Thread { return parseThread(m.threadID, m.params.Get("status")) }

// read does not load the thread. parentID is set for a sub-agent.
func (c *conn) read(ctx context.Context, id string) (t Thread, parentID string, err error) {
	result, err := c.call(ctx, "thread/read", threadParams{ThreadID: id})
	if err != nil {
		return Thread{}, "", err
	}
	thread := result.Get("thread")
	return parseThread(id, thread.Get("status")), thread.Get("parentThreadId").Text(), nil
}

// isWithin reports whether a thread is root, or one of its sub-agents at any depth.
func (c *conn) isWithin(ctx context.Context, id, root string) bool {
	for range maxDepth {
		if id == root {
			return true
		}
		_, parentID, err := c.read(ctx, id)
		if err != nil || parentID == "" {
			return false
		}
		id = parentID
	}
	return false
}
