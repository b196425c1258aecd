package rollout

import (
	"codex-node/store/rollout/internal/item"
	"codex-node/store/rollout/internal/record"
)

// reviewState finds the two messages with which Codex repeats itself in a review. It
// records the findings again as the agent's message, and in a legacy thread it records
// the request twice. A migration keeps both copies.
type reviewState struct {
	// starting says that a review has begun, and that its request has not come yet.
	starting bool
	// said is the hash of the request or the findings, if that was the last record.
	said uint64
}

// isRepeat takes the next record, and reports whether that is such a message.
func (s *reviewState) isRepeat(info *recordInfo) bool {
	previous := s.said
	s.said = 0
	switch {
	case info.traits.StartsReview:
		s.starting = true
	case info.reviewed, s.starting && info.traits.Message:
		s.starting, s.said = false, info.said
	}
	return info.traits.Message && previous != 0 && previous == info.said
}

// keyOfFindings returns a hash of what the record of a review's end says. It equals the
// hash of a message with the same text.
func keyOfFindings(r record.Record) uint64 {
	return keyOf(item.Build("", []record.Record{r}).Get("review"))
}
