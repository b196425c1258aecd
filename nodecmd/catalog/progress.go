package catalog

import (
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/activity"
	"codex-node/nodecmd/render"
	"codex-node/store/rawjson"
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

// ProgressItems returns the item that says what a running turn is doing, or none.
func (c *Catalog) ProgressItems(ctx context.Context, threadID string) []TranscriptItem {
	entry, running := c.Progress(ctx, threadID)
	if !running {
		return nil
	}
	raw := rawjson.Typed("turnProgress").Text("id", entry.ID).Value()
	return []TranscriptItem{{Entry: entry, Raw: jsontext.Value(raw)}}
}
