package history

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"codex-node/store/rollout"
)

// Entry is a step of a transcript: an item, or else the ending of Turn.
type Entry struct {
	// Place starts with this entry.
	Place Place
	Turn  rollout.Turn
	Item  *rollout.Item
}

// Transcript yields the items from a place on, newest first, with each turn's
// ending before its items. It has the calls that Codex leaves out of a legacy
// thread. In a paginated one it keeps the order of the records, as Codex does, so
// a command that outlived its turn stands among the items of a later one.
func (h *History) Transcript(from Place) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		displaced := h.displacedItems()
		visit := func(turn rollout.Turn, end int64) bool {
			place := h.PlaceOf(turn)
			if place.Turn == from.Turn {
				place = from
			}
			own := turn.Items
			if h.paginated {
				own = itemsBetween(own, turn.Ordinal, end)
			}
			return yieldTurn(turn, place, own, itemsBetween(displaced, turn.Ordinal, end), yield)
		}
		for i, turn := range slices.Backward(h.turns[:h.countUpTo(from.Turn)]) {
			if !visit(h.withStatus(turn), h.startOf(i+1)) {
				return
			}
		}
		h.exhausted = true
		// Items can also come before the first turn's start.
		visit(rollout.Turn{Status: rollout.Completed}, h.startOf(0))
	}
}

// startOf returns the ordinal of the turn at position i, which may be past the last.
func (h *History) startOf(i int) int64 {
	if i < len(h.turns) {
		return h.turns[i].Ordinal
	}
	return math.MaxInt64
}

// displacedItems returns the items of a paginated thread that were not recorded
// between the start of their own turn and that of the next, in order.
func (h *History) displacedItems() []rollout.Item {
	if !h.paginated {
		return nil
	}
	var displaced []rollout.Item
	for _, turn := range h.unstarted {
		displaced = append(displaced, turn.Items...)
	}
	for i, turn := range h.turns {
		displaced = append(displaced, turn.Items[:countBefore(turn.Items, turn.Ordinal)]...)
		displaced = append(displaced, turn.Items[countBefore(turn.Items, h.startOf(i+1)):]...)
	}
	slices.SortFunc(displaced, compareItems)
	return displaced
}

func compareItems(a, b rollout.Item) int { return cmp.Compare(a.Ordinal, b.Ordinal) }

// yieldTurn yields a turn's entries from place on, and reports whether to go on.
// others are the items of other turns that stand among its own, or after its ending.
func yieldTurn(turn rollout.Turn, place Place, own, others []rollout.Item, yield func(Entry) bool) bool {
	items := own
	if len(others) > 0 {
		items = slices.Concat(own, others)
		slices.SortFunc(items, compareItems)
	}
	if place.Item < math.MaxInt64 {
		items = items[:countBefore(items, place.Item+1)]
	}
	beforeEnding := 0
	if len(own) > 0 {
		beforeEnding = countBefore(items, own[len(own)-1].Ordinal+1)
	}

	yieldItems := func(items []rollout.Item) bool {
		for i, item := range slices.Backward(items) {
			place.Item = item.Ordinal
			if item.InTranscript() && !yield(Entry{Place: place, Turn: turn, Item: &items[i]}) {
				return false
			}
			place.Item--
		}
		return true
	}
	if !yieldItems(items[beforeEnding:]) {
		return false
	}
	if !place.PastEnding && !yield(Entry{Place: place, Turn: turn}) {
		return false
	}
	place.PastEnding = true
	return yieldItems(items[:beforeEnding])
}

// Messages returns up to n messages of the user and the agent, newest first.
func (h *History) Messages(n int) []rollout.Item {
	var messages []rollout.Item
	for entry := range h.Transcript(h.Newest()) {
		if len(messages) == n {
			break
		}
		if entry.Item != nil && entry.Item.Message {
			messages = append(messages, *entry.Item)
		}
	}
	return messages
}
