package catalog

import (
	"context"
	"time"

	"codex-node/nodecmd/activity"
	"codex-node/nodecmd/render"
)

// Progress returns the item that says what a thread is doing, if a turn runs or waits in it.
func (c *Catalog) Progress(ctx context.Context, threadID string) (render.Entry, bool) {
	thread, err := c.List.Thread(ctx, threadID)
	if err != nil {
		return render.Entry{}, false
	}
	state := c.Activity.Snapshot().State(ctx, thread)
	if state.Status != activity.Active {
		return render.Entry{}, false
	}
	if state.Wait != nil {
		c.Activity.Explain(ctx, state.Wait)
	}
	return render.Progress(thread.Cwd, state, time.Now()), true
}
