package threads

import (
	"cmp"
	"context"
	"time"

	"codex-node/store"
	"codex-node/store/rollout"
	"codex-node/store/stamp"
)

// describe makes a thread from its rollout alone. It returns nil for one of a hidden kind.
func (v *view) describe(ctx context.Context, file string, onDisk stamp.Stamp) (*Thread, error) {
	path := v.list.home.Path(file)
	summary, err := rollout.ReadSummary(ctx, path)
	if err != nil {
		return nil, err
	}
	source := sourceName(summary.Source)
	if source == "" || summary.Attached || summary.Originator == hiddenOriginator {
		return nil, nil
	}
	// As for Codex, the header outranks the file's name.
	id, _, _ := store.ParseRolloutName(file)
	if summary.ID != id && store.IsUUID(summary.ID) {
		id = summary.ID
	}
	preview, _, err := v.firstPreview(ctx, file, summary)
	if err != nil {
		return nil, err
	}
	latest, err := rollout.ReadLatest(ctx, path)
	if err != nil {
		return nil, err
	}
	// The file's own time is the last resort, since a copy changes it.
	created := cmp.Or(summary.CreatedAt, latest.TurnStart, latest.LastRecord, time.Unix(0, onDisk.ModTime()))
	recency := cmp.Or(latest.TurnStart, created)
	thread := &Thread{
		Position: Position{RecencyMs: recency.UnixMilli(), ID: id},
		Details: v.details.get(Details{
			Cwd:           summary.Cwd,
			Source:        source,
			ModelProvider: summary.ModelProvider,
			CLIVersion:    summary.CLIVersion,
			GitBranch:     summary.GitBranch,
			Model:         latest.Model,
		}),
		File:      file,
		CreatedMs: created.UnixMilli(),
		UpdatedMs: cmp.Or(latest.LastRecord, recency).UnixMilli(),
		Paginated: isPaginated(summary.HistoryMode),
	}
	thread.setTitle("", preview)
	return thread, nil
}

// firstPreview returns the preview of the oldest rollout that has one, among a
// thread's newest and those that it continues. hasOwnTurns is false for a fork that
// has only inherited its turns.
func (v *view) firstPreview(ctx context.Context, file string, newest rollout.Summary) (preview string, hasOwnTurns bool, err error) {
	links, err := v.list.home.Lineage(ctx, file, newest.Header)
	if err != nil {
		return "", false, err
	}
	preview, hasOwnTurns = newest.Preview, newest.Preview != ""
	for _, ancestor := range links[1:] {
		if ancestor.File == "" {
			continue
		}
		older, err := rollout.ReadSummary(ctx, v.list.home.Path(ancestor.File))
		if err != nil {
			return "", false, err
		}
		if older.Preview != "" {
			preview, hasOwnTurns = older.Preview, hasOwnTurns || older.ID == newest.ID
		}
	}
	return preview, hasOwnTurns, nil
}
