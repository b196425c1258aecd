package catalog

import (
	"context"
	"errors"
	"strings"

	"codex-node/nodecmd/request"
	"codex-node/store"
)

// WithPrefix returns up to limit listed threads whose id starts with prefix,
// the one created last first.
func (c *Catalog) WithPrefix(ctx context.Context, prefix string, limit int) ([]Row, error) {
	list, err := c.home.List(ctx)
	if err != nil {
		return nil, Explain(err)
	}
	threads, err := list.WithPrefix(ctx, strings.ToLower(prefix), limit)
	var rows []Row
	for i := range threads {
		e := newEntry(&threads[i])
		rows = append(rows, e.row(list.Status(ctx, e.Ref)))
	}
	return rows, Explain(err)
}

// Resolve returns the id of the one listed thread that starts with prefix.
func (c *Catalog) Resolve(ctx context.Context, prefix string) (string, error) {
	prefix = strings.ToLower(strings.TrimSpace(prefix))
	if prefix == "" {
		return "", request.Invalid("name a thread by its id, or the start of it")
	}
	if t, err := c.home.Thread(ctx, prefix); !errors.Is(err, store.ErrNotListed) {
		return t.ID, Explain(err)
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
