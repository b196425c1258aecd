package daemon

import (
	"context"
	"errors"
	"maps"
	"slices"
)

// Follow calls listed once with the threads that the daemon has loaded, and then changed
// for each change, until ctx or the connection ends. It says why, and what it reported is
// then out of date. It asks only once for each thread, since the daemon logs every call.
//
// Both functions are called on the caller's goroutine, and should not block.
func (c *Client) Follow(ctx context.Context, listed func([]Thread), changed func(Thread)) error {
	conn, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.close()
	f := follower{conn: conn, known: map[string]bool{}}
	loaded, err := f.list(ctx)
	if err != nil {
		return err
	}
	listed(loaded)
	for {
		t, err := f.next(ctx)
		if err != nil {
			return err
		}
		if t.Status != "" {
			changed(t)
		}
	}
}

type follower struct {
	conn *conn
	// known has each loaded thread that was read.
	known map[string]bool
}

func (f *follower) list(ctx context.Context) ([]Thread, error) {
	// Without a limit, the daemon lists all on one page.
	result, err := f.conn.call(ctx, "thread/loaded/list", struct{}{})
	if err != nil {
		return nil, err
	}
	loaded := map[string]Thread{}
	for id := range result.Get("data").Elements() {
		t, err := f.read(ctx, id.Text())
		if err != nil {
			return nil, err
		}
		loaded[t.ID] = t
	}
	// A change that came during the reads may be newer than they are. If it is older,
	// the daemon has yet to send the next.
	for len(f.conn.backlog) > 0 {
		t, err := f.next(ctx)
		if err != nil {
			return nil, err
		}
		if t.Status != "" {
			loaded[t.ID] = t
		}
	}
	maps.DeleteFunc(loaded, func(_ string, t Thread) bool { return t.Status == "" || t.Status == NotLoaded })
	return slices.Collect(maps.Values(loaded)), nil
}

// next waits for a change. With no subscription, the connection keeps no other message.
func (f *follower) next(ctx context.Context) (Thread, error) {
	m, err := f.conn.next(ctx)
	if err != nil {
		return Thread{}, err
	}
	t := m.thread()
	if !f.known[t.ID] && t.Status != NotLoaded {
		if _, err := f.read(ctx, t.ID); err != nil {
			return Thread{}, err
		}
	}
	if t.Status == NotLoaded {
		delete(f.known, t.ID)
	}
	return t, nil
}

// read also ends our subscription if the thread is a sub-agent. A thread that the daemon refuses
// to read, as when it is just starting or gone, has no Status and is read again at its next change.
func (f *follower) read(ctx context.Context, id string) (Thread, error) {
	t, parentID, err := f.conn.read(ctx, id)
	if _, refused := errors.AsType[*Refusal](err); refused {
		return Thread{ID: id}, nil
	}
	if err != nil {
		return Thread{}, err
	}
	f.known[id] = true
	if parentID == "" {
		return t, nil
	}
	// A sub-agent that takes no turn would give no other sign that we are subscribed to it.
	return t, f.conn.leave(ctx, id)
}
