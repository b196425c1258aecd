package catalog

import (
	"context"
	"errors"
	"strings"

	"codex-node/nodecmd/request"
	"codex-node/store/threads"
)

// WithPrefix returns up to limit listed threads whose id starts with prefix, newest first.
func (c *Catalog) WithPrefix(ctx context.Context, prefix string, limit int) ([]Row, error) {
	found, err := c.pageAfter(ctx, threads.Query{IDPrefix: strings.ToLower(prefix)}, threads.Position{}, limit)
	return c.rows(ctx, found.threads), Explain(err)
}

// Resolve returns the id of the one listed thread that starts with prefix.
func (c *Catalog) Resolve(ctx context.Context, prefix string) (string, error) {
	prefix = strings.ToLower(strings.TrimSpace(prefix))
	if prefix == "" {
		return "", request.Invalid("name a thread by its id, or the start of it")
	}
	thread, err := c.List.Thread(ctx, prefix)
	if err == nil {
		return thread.ID, nil
	}
	if !errors.Is(err, threads.ErrNotListed) {
		return "", Explain(err)
	}
	const shown = 3
	rows, err := c.WithPrefix(ctx, prefix, shown+1)
	switch {
	case err != nil:
		return "", err
	case len(rows) == 0:
		return "", request.Invalid("no listed thread has an id that starts with %.64q", prefix)
	case len(rows) == 1:
		return rows[0].ThreadID, nil
	}
	var ids []string
	for _, row := range rows {
		ids = append(ids, row.ThreadID)
	}
	if len(ids) > shown {
		ids[shown] = "and more"
	}
	return "", request.Invalid("several threads start with %.64q: %s", prefix, strings.Join(ids, ", "))
}
