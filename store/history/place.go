package history

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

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
	// Passed counts the items that were read after that one, or else in the whole turn.
	Passed int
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
	if place.Paginated == h.paginated && !h.renumbered(place) {
		return place, nil
	}
	for turn := range h.Turns(h.Newest()) {
		if turn.ID == place.TurnID {
			return h.findInTurn(ctx, turn, place)
		}
	}
	return Place{}, ErrStale
}

// renumbered reports whether the turn of a place has another ordinal now. In a damaged
// rollout the ordinals that we give depend on how much of the file has been indexed.
func (h *History) renumbered(place Place) bool {
	if !h.paginated || place.TurnID == "" {
		return false
	}
	isMeant := func(turn *rollout.Turn) bool { return strings.HasPrefix(turn.ID, place.TurnID) } // a cursor cuts a long id
	if n := h.countUpTo(place.Turn); n > 0 && h.turns[n-1].Ordinal == place.Turn && isMeant(h.turns[n-1]) {
		return false
	}
	// A turn that is in no part of the file was reverted, and the older ones are as they were.
	_, partial := h.newest().Partial()
	return partial || slices.ContainsFunc(h.turns, func(turn *rollout.Turn) bool { return turn.ID == place.TurnID })
}

func (h *History) findInTurn(ctx context.Context, turn rollout.Turn, old Place) (Place, error) {
	place := h.PlaceOf(turn)
	place.PastEnding = old.PastEnding
	found, left := old.AfterItemID == "", old.Passed
	for entry := range h.Transcript(h.PlaceOf(turn)) {
		arrived := found && left == 0
		if arrived || entry.Place.Turn != turn.Ordinal {
			break
		}
		if entry.Item == nil {
			continue
		}
		if found && entry.Item.Message { // it was not counted, so a counted item has been dropped
			break
		}
		if found {
			left--
		} else if entry.Item.IsCodexItem() {
			content, err := h.ReadItem(ctx, *entry.Item)
			if err != nil {
				return Place{}, err
			}
			found = rawjson.Value(content).Get("id").Is(old.AfterItemID)
		}
		place.Item = entry.Item.Ordinal - 1
	}
	if !found {
		return Place{}, ErrStale
	}
	place.AfterItemID, place.Passed = old.AfterItemID, old.Passed
	return place, nil
}
