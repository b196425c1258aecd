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
	// Turn is the last one that began before the entry. It has no ID if none did.
	Turn rollout.Turn
	Item *rollout.Item
	// Whole is Codex's item if Item is only its first part, and else nil: see
	// [rollout.Item.FirstPart].
	Whole *rollout.Item
	// Commands is how many commands come between the start of Turn and this entry.
	Commands int
	// Unended says that Turn is called interrupted only because no ending is recorded.
	Unended bool
}

// Transcript yields the items from a place on, newest first, with each turn's
// ending before its items. It has the calls and goals that Codex leaves out. In both
// history modes each thing stands where it began, even if it ended in a later turn.
func (h *History) Transcript(from Place) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		displaced := h.displacedItems()
		visit := func(recorded *rollout.Turn, end int64) bool {
			entry := h.endingOf(recorded)
			if entry.Place.Turn == from.Turn {
				entry.Place = from
			}
			own := itemsBetween(recorded.Items, recorded.Ordinal, end)
			return yieldTurn(entry, own, itemsBetween(displaced, recorded.Ordinal, end), yield)
		}
		for i, turn := range slices.Backward(h.turns[:h.countUpTo(from.Turn)]) {
			if !visit(turn, h.startOf(i+1)) {
				return
			}
		}
		h.exhausted = true
		// Items can also come before the first turn's start.
		visit(&rollout.Turn{Status: rollout.Completed}, h.startOf(0))
	}
}

// endingOf returns the entry for the ending of a turn.
func (h *History) endingOf(recorded *rollout.Turn) Entry {
	ending := Entry{Place: h.PlaceOf(*recorded), Turn: h.withStatus(recorded)}
	if recorded.Status == rollout.InProgress && recorded.Reviewed {
		ending.Turn.Status = rollout.Completed
	}
	ending.Unended = recorded.Status == rollout.InProgress && ending.Turn.Status == rollout.Interrupted
	return ending
}

// startOf returns the ordinal of the turn at position i, which may be past the last.
func (h *History) startOf(i int) int64 {
	if i < len(h.turns) {
		return h.turns[i].Ordinal
	}
	return math.MaxInt64
}

// displacedItems returns the items that were not recorded between the start of their
// own turn and that of the next, in order. They are goals, and the items of reviews.
func (h *History) displacedItems() []rollout.Item {
	var displaced []rollout.Item
	for _, turn := range h.unstarted {
		displaced = append(displaced, turn.Items...)
	}
	for i, turn := range h.turns {
		items, end := turn.Items, h.startOf(i+1)
		if len(items) == 0 {
			continue
		}
		if items[0].Ordinal < turn.Ordinal {
			displaced = append(displaced, items[:countBefore(items, turn.Ordinal)]...)
		}
		if items[len(items)-1].Ordinal >= end {
			displaced = append(displaced, items[countBefore(items, end):]...)
		}
	}
	slices.SortFunc(displaced, compareItems)
	return displaced
}

func compareItems(a, b rollout.Item) int { return cmp.Compare(a.Ordinal, b.Ordinal) }

// yieldTurn yields a turn's entries from the place of ending on, and reports whether to
// go on. others are the items of other turns that stand among its own, or after its ending.
func yieldTurn(ending Entry, own, others []rollout.Item, yield func(Entry) bool) bool {
	place := ending.Place
	items := own
	if len(others) > 0 {
		items = slices.Concat(own, others)
		slices.SortFunc(items, compareItems)
	}
	if place.Item < math.MaxInt64 {
		items = items[:countBefore(items, place.Item+1)]
	}
	beforeEnding, isEmpty := 0, true
	if last, found := lastBeforeEnding(ending.Turn, own, others); found {
		beforeEnding, isEmpty = countBefore(items, last.Ordinal+1), false
	}
	commands := 0
	for i := range items {
		if items[i].Command && items[i].InTranscript() {
			commands++
		}
	}

	yieldItems := func(items []rollout.Item) bool {
		for _, item := range slices.Backward(items) {
			if !item.InTranscript() {
				continue
			}
			if item.Command {
				commands--
			}
			place.Item = item.Ordinal
			item = item.Brief()
			part, split := item.FirstPart()
			entry := ending
			entry.Place, entry.Item, entry.Commands = place, &part, commands
			if split {
				entry.Whole = new(item)
			}
			if !yield(entry) {
				return false
			}
			place.Item--
		}
		return true
	}
	if !yieldItems(items[beforeEnding:]) {
		return false
	}
	// A turn in which nothing happened is only bookkeeping, such as the one around a review.
	needless := isEmpty && ending.Turn.Status == rollout.Completed
	ending.Place, ending.Commands = place, commands
	if !place.PastEnding && !needless && !yield(ending) {
		return false
	}
	place.PastEnding = true
	return yieldItems(items[:beforeEnding])
}

// lastBeforeEnding returns the item that a turn's ending follows, which is mostly the
// last of its own. But Codex files the start of a review under the turn before or under
// one of its own, and in a paginated thread it files the findings under a later one.
func lastBeforeEnding(turn rollout.Turn, own, others []rollout.Item) (last rollout.Item, found bool) {
	lists := [][]rollout.Item{own}
	if turn.Reviewed {
		lists = append(lists, others)
	}
	for _, items := range lists {
		for _, item := range slices.Backward(items) {
			if !item.InTranscript() || item.StartsReview {
				continue
			}
			if !found || item.Ordinal > last.Ordinal {
				last, found = item, true
			}
			break
		}
	}
	return last, found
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
