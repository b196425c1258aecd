package mux

import "time"

const (
	// queueDelay is how long a keystroke may wait behind bulk data in the
	// network's queues. A link with a longer round trip gets that instead, or
	// its window would grow too slowly.
	queueDelay = 80 * time.Millisecond

	// initialWindowBytes takes 100 ms at 2 Mbit/s.
	initialWindowBytes = 24 << 10
	// maxWindowBytes fills 200 Mbit/s at a 40 ms round trip.
	maxWindowBytes = 1 << 20

	// measurementLife is how long a measurement is believed; laptops move.
	measurementLife = 10 * time.Second
)

// window estimates how many bytes the link carries in a round trip plus
// queueDelay. So many in flight keep it full, and its queue short.
type window struct {
	bytes      int
	measuredAt time.Time
	// roundTrip is that of the empty link.
	roundTrip   time.Duration
	roundTripAt time.Time
}

func (w *window) size(now time.Time) int {
	if now.Sub(w.measuredAt) > measurementLife {
		w.bytes, w.measuredAt = initialWindowBytes, now
	}
	return w.bytes
}

// measure learns from a piece whose receipt has just come.
func (w *window) measure(p piece, now time.Time) {
	took := max(now.Sub(p.sentAt), time.Microsecond)
	w.measureRoundTrip(p, took, now)

	// The link carried p.inFlight bytes in that time, so it is at least that
	// fast. A window scaled from this can fall short but never overshoot.
	allowed := w.roundTrip + max(queueDelay, w.roundTrip)
	rate := float64(p.inFlight) / took.Seconds()
	proven := int(min(rate*allowed.Seconds(), maxWindowBytes))
	proven = max(proven, minPieceBytes)
	switch {
	case proven >= w.bytes:
		w.bytes, w.measuredAt = proven, now
	case p.inFlight <= keystrokeBytes:
		// A few keystrokes say nothing of the rate.
	case took > allowed:
		// The queue was too long, so the link is slower than was thought.
		w.bytes, w.measuredAt = proven, now
	case p.inFlight >= initialWindowBytes:
		// Bulk went through in time, so the window still holds.
		w.measuredAt = now
	}
}

// measureRoundTrip keeps the shortest time seen. Once that is old, a longer one
// replaces it, but only from a piece that cannot have waited in a queue.
func (w *window) measureRoundTrip(p piece, took time.Duration, now time.Time) {
	shortest := w.roundTrip == 0 || took < w.roundTrip
	sentAlone := p.inFlight <= max(p.size, keystrokeBytes)
	replacesOld := sentAlone && now.Sub(w.roundTripAt) > measurementLife
	if shortest || replacesOld {
		w.roundTrip, w.roundTripAt = took, now
	}
}
