package catalog

import (
	"context"
	"strings"

	"codex-node/nodecmd/render"
	"codex-node/store/history"
	"codex-node/store/text"
	"codex-node/store/threads"
)

// LastMessage returns the start of a thread's last message on one line, and counts its
// messages up to most. A thread that cannot be read has none, since it must not fail a list.
func (c *Catalog) LastMessage(ctx context.Context, id string, most int) (last string, count int) {
	err := c.History.Read(ctx, id, func(h *history.History) error {
		messages := h.Messages(most)
		last, count = "", len(messages)
		if count == 0 {
			return nil
		}
		item, err := h.ReadItem(ctx, messages[0])
		if err == nil {
			last = strings.Clone(text.OneLine(render.Item(item).Text, threads.MaxLabel))
		}
		return err
	})
	if err != nil {
		return "", 0
	}
	return last, count
}
