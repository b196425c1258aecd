package mux

import "time"

const (
	// queueDelay is how long a keystroke may wait behind bulk data in the
	// network's queues. A link with a longer round trip gets that instead, or
	// its window would grow too slowly.
	queueDelay = 80 * time.Millisecond

	// initialWindowBytes takes 100 ms at 2 Mbit/s.
	initialWindowBytes = 24 << 10
	// maxWindowBytes fills 400 Mbit/s at a 40 ms round trip.
	maxWindowBytes = 2 << 20

	minPieceBytes = 1 << 10
	// maxPieceBytes fits one TLS record, with its yamux header.
	maxPieceBytes   = 16_000
	piecesPerWindow = 8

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
	alone := p.inFlight <= max(p.size, expressBytes)
	if took < w.roundTrip || w.roundTrip == 0 || alone && now.Sub(w.roundTripAt) > measurementLife {
		w.roundTrip, w.roundTripAt = took, now
	}
	// The link carried p.inFlight bytes in that time, so it is at least that
	// fast. A window scaled from this can fall short but never overshoot.
	allowed := w.roundTrip + max(queueDelay, w.roundTrip)
	proven := min(max(int(float64(p.inFlight)*float64(allowed)/float64(took)), minPieceBytes), maxWindowBytes)
	switch {
	case proven >= w.bytes:
	case p.inFlight <= expressBytes:
		return // a few keystrokes say nothing of the rate
	case took <= allowed:
		if p.inFlight < initialWindowBytes {
			return
		}
		proven = w.bytes
	}
	w.bytes, w.measuredAt = proven, now
}
