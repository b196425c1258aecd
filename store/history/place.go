package history

import (
	"context"
	"errors"
	"math"

	"codex-node/store/rawjson"
	"codex-node/store/rollout"
)

// ErrStale means that a Place is in a history which Codex has since rewritten.
var ErrStale = errors.New("the thread was rewritten")

// Place is where to go on reading a history, towards its start. It holds while
// the thread grows.
type Place struct {
	Paginated bool
	// Turn and Item are the ordinals of the newest turn, and item of it, to read.
	Turn, Item int64
	// PastEnding says that the turn's ending has been read.
	PastEnding bool
	// TurnID and AfterItemID find the place again when a migration has changed
	// the ordinals. The second is the last of Codex's own items read in that turn.
	TurnID, AfterItemID string
}

// Newest is the place before the newest turn.
func (h *History) Newest() Place {
	return Place{Paginated: h.paginated, Turn: math.MaxInt64, Item: math.MaxInt64}
}

// PlaceOf returns the place that starts with a turn.
func (h *History) PlaceOf(turn rollout.Turn) Place {
	return Place{Paginated: h.paginated, Turn: turn.Ordinal, Item: math.MaxInt64, TurnID: turn.ID}
}

// Find returns what a place from an earlier read has become, or ErrStale.
func (h *History) Find(ctx context.Context, place Place) (Place, error) {
	if place.Paginated == h.paginated {
		return place, nil
	}
	for turn := range h.Turns(h.Newest()) {
		if turn.ID == place.TurnID {
			return h.findInTurn(ctx, turn, place)
		}
	}
	return Place{}, ErrStale
}

func (h *History) findInTurn(ctx context.Context, turn rollout.Turn, old Place) (Place, error) {
	place := h.PlaceOf(turn)
	place.PastEnding = old.PastEnding
	if old.AfterItemID == "" {
		return place, nil
	}
	for _, item := range turn.Items {
		if !item.Listed() {
			continue
		}
		content, err := h.ReadItem(ctx, item)
		if err != nil {
			return Place{}, err
		}
		if rawjson.Value(content).Get("id").Is(old.AfterItemID) {
			place.Item = item.Ordinal - 1
			return place, nil
		}
	}
	return Place{}, ErrStale
}
