package threads

import (
	"cmp"
	"context"
	"slices"

	"codex-node/store"
	"codex-node/store/rollout"
)

// describe makes a thread from its rollout alone. It returns nil for one of a hidden kind.
func (v *view) describe(ctx context.Context, file string) (*Thread, error) {
	summary, err := rollout.ReadSummary(ctx, v.list.home.Path(file))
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
	inherited, err := v.inheritedPreview(ctx, file, summary.Header)
	if err != nil {
		return nil, err
	}
	thread := &Thread{
		Position: Position{RecencyMs: summary.ModifiedAt.UnixMilli(), ID: id},
		Details: v.details.get(Details{
			Cwd:           summary.Cwd,
			Source:        source,
			ModelProvider: summary.ModelProvider,
			CLIVersion:    summary.CLIVersion,
			GitBranch:     summary.GitBranch,
		}),
		File:      file,
		CreatedAt: cmp.Or(summary.CreatedAt, summary.ModifiedAt),
		UpdatedAt: summary.ModifiedAt,
		Paginated: isPaginated(summary.HistoryMode),
	}
	thread.setTitle("", cmp.Or(inherited, summary.Preview))
	return thread, nil
}

// inheritedPreview returns the first message of a thread whose rollout continues others, or "".
func (v *view) inheritedPreview(ctx context.Context, file string, header rollout.Header) (string, error) {
	links, err := v.list.home.Lineage(ctx, file, header)
	if err != nil {
		return "", err
	}
	for _, ancestor := range slices.Backward(links[1:]) {
		if ancestor.File == "" {
			continue
		}
		summary, err := rollout.ReadSummary(ctx, v.list.home.Path(ancestor.File))
		if err != nil || summary.Preview != "" {
			return summary.Preview, err
		}
	}
	return "", nil
}
