package history

import (
	"context"
	"math"
	"slices"

	"codex-node/store/rollout"
)

// legacy is a history that lies wholly in one rollout.
type legacy struct{ file *rollout.History }

func (l legacy) turns(_ context.Context, from int64, n int) ([]Turn, error) {
	return recordedTurns(l.file, 0, from, n), nil
}

func (l legacy) items(_ context.Context, turn Turn) ([]ItemRef, error) {
	var items []ItemRef
	for _, ref := range l.file.Refs(l.file.Search(turn.Ordinal), rollout.Codex) {
		items = append(items, recordedItem(l.file, ref, turn.ID))
	}
	return items, nil
}

func (l legacy) transcript(_ context.Context, turn Turn, from int64, n int) ([]ItemRef, error) {
	var items []ItemRef
	for _, ref := range slices.Backward(l.file.Refs(l.file.Search(turn.Ordinal), rollout.Transcript)) {
		if ref.Ordinal <= from && len(items) < n {
			items = append(items, recordedItem(l.file, ref, turn.ID))
		}
	}
	return items, nil
}

func (l legacy) messages(_ context.Context, n int) ([]ItemRef, error) {
	var items []ItemRef
	for turn := l.file.Len() - 1; turn >= 0 && len(items) < n; turn-- {
		for _, ref := range slices.Backward(l.file.Refs(turn, rollout.Codex)) {
			if ref.Message && len(items) < n {
				items = append(items, recordedItem(l.file, ref, l.file.Turn(turn).ID))
			}
		}
	}
	return items, nil
}

func (l legacy) close() { l.file.Close() }

// recordedTurns returns up to n turns with ordinals from low to high, newest first.
func recordedTurns(file *rollout.History, low, high int64, n int) []Turn {
	var turns []Turn
	first := file.Search(low)
	for i := file.Search(min(high, math.MaxInt64-1)+1) - 1; i >= first && len(turns) < n; i-- {
		turns = append(turns, file.Turn(i))
	}
	return turns
}
