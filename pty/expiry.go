package pty

import "time"

const (
	// MaxUnwatchedTurn is how long a turn keeps a program alive past its expiry.
	// A turn that waits for an approval looks the same as one that works.
	MaxUnwatchedTurn = 12 * time.Hour
	// turnStartDelay is how long Codex may take to record a turn after Enter.
	turnStartDelay = 1500 * time.Millisecond
	turnPoll       = time.Second
)

// awaitExpiry reports true once keep has passed and no turn is running, or false
// as soon as claimed is closed.
func awaitExpiry(keep time.Duration, claimed <-chan struct{}, busy func() bool) bool {
	giveUp := time.Now().Add(keep).Add(MaxUnwatchedTurn)
	wasBusy := false
	for pause := keep; ; pause = turnPoll {
		select {
		case <-claimed:
			return false
		case <-time.After(pause):
		}
		// One quiet look is not enough after a turn: a queued message starts the next.
		isBusy := busy()
		if !isBusy && !wasBusy || time.Now().After(giveUp) {
			return true
		}
		wasBusy = isBusy
	}
}
