package terminals

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

// turn runs from one time to another, both counted from when the viewer left.
type turn struct{ from, to time.Duration }

func TestExpiry(t *testing.T) {
	const keep = 10 * time.Minute
	for _, c := range []struct {
		name    string
		turns   []turn
		claimed time.Duration
		want    time.Duration
	}{
		{name: "idle", want: keep},
		{name: "a turn ends early", turns: []turn{{0, time.Minute}}, want: keep},
		{name: "a turn ends late", turns: []turn{{0, time.Hour}}, want: time.Hour + turnStartDelay},
		{name: "a queued turn follows", turns: []turn{{0, time.Hour}, {time.Hour + time.Second, 2 * time.Hour}}, want: 2*time.Hour + turnStartDelay},
		{name: "a turn never ends", turns: []turn{{0, 1000 * time.Hour}}, want: keep + maxUnwatchedTurn},
		{name: "a viewer comes back", claimed: time.Minute, want: time.Minute},
		{name: "a viewer comes back during a turn", turns: []turn{{0, 2 * time.Hour}}, claimed: time.Hour, want: time.Hour},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			ctx, claim := context.WithCancel(t.Context())
			defer claim()
			if c.claimed > 0 {
				time.AfterFunc(c.claimed, claim)
			}
			awaitExpiry(ctx, keep, func(ctx context.Context) bool {
				for _, turn := range c.turns {
					if now := time.Since(start); turn.from <= now && now < turn.to {
						select {
						case <-time.After(turn.to - now):
						case <-ctx.Done():
						}
						return true
					}
				}
				return false
			})
			if got := time.Since(start); got != c.want {
				t.Errorf("%s: the wait took %s, want %s", c.name, got, c.want)
			}
		})
	}
}
