package pty

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestExpiry(t *testing.T) {
	const keep = 10 * time.Minute
	for _, c := range []struct {
		name string
		busy func(elapsed time.Duration) bool
		want time.Duration
	}{
		{"idle", func(time.Duration) bool { return false }, keep},
		{"a turn ends late", func(d time.Duration) bool { return d < time.Hour }, time.Hour + turnPoll},
		{"a queued turn follows", func(d time.Duration) bool { return d != time.Hour && d < 2*time.Hour }, 2*time.Hour + turnPoll},
		{"a turn never ends", func(time.Duration) bool { return true }, keep + MaxUnwatchedTurn + turnPoll},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			expired := awaitExpiry(keep, nil, func() bool { return c.busy(time.Since(start)) })
			if !expired || time.Since(start) != c.want {
				t.Errorf("%s: expired %v after %s, want %s", c.name, expired, time.Since(start), c.want)
			}
		})
	}
}

func TestClaimStopsExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		claimed := make(chan struct{})
		time.AfterFunc(time.Hour, func() { close(claimed) })
		if awaitExpiry(time.Minute, claimed, func() bool { return true }) {
			t.Error("a claimed terminal expired")
		}
	})
}
