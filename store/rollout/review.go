package rollout

// reviewState follows the start of a review, whose request Codex records twice in a
// legacy thread. A migration keeps both copies.
type reviewState struct {
	// starting says that a review has begun, and that its request has not come yet.
	starting bool
	// request is the hash of that request, if it was the last record.
	request uint64
}

// isRepeat takes the next record, and reports whether that is the second copy.
func (s *reviewState) isRepeat(info *recordInfo) bool {
	previous := s.request
	s.request = 0
	switch {
	case info.traits.StartsReview:
		s.starting = true
	case info.reviewed:
		s.starting = false
	case s.starting && info.request != 0:
		s.starting, s.request = false, info.request
	}
	return previous != 0 && previous == info.request
}
