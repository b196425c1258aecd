package main

import (
	"log/slog"
	"runtime"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheUsersCollectorSettingsAreKept(t *testing.T) {
	const theirs, ours = 300 << 20, 200 << 20
	defer debug.SetGCPercent(debug.SetGCPercent(250))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(theirs))
	for _, c := range []struct {
		gogc, gomemlimit string
		percent, limit   uint64
	}{{"250", "300MiB", 250, theirs}, {"", "", gcPercent, ours}} {
		t.Setenv("GOGC", c.gogc)
		t.Setenv("GOMEMLIMIT", c.gomemlimit)
		defaultGCPercent(gcPercent)
		defaultMemoryLimit(ours)
		percent, limit := readMetric("/gc/gogc:percent"), readMetric("/gc/gomemlimit:bytes")
		if percent != c.percent || limit != c.limit {
			t.Errorf("with GOGC=%s GOMEMLIMIT=%s: %d%% and %d bytes", c.gogc, c.gomemlimit, percent, limit)
		}
	}
}

func TestMemoryIsReturned(t *testing.T) {
	const indexBytes = 64 << 20
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // so that only the trimmer collects
	held := func() uint64 {
		return readMetric("/memory/classes/heap/objects:bytes") + readMetric("/memory/classes/heap/free:bytes")
	}
	synctest.Test(t, func(t *testing.T) {
		memory := startMemoryTrimmer(slog.New(slog.DiscardHandler))
		defer memory.stop()
		after := func(wait time.Duration) uint64 {
			time.Sleep(wait)
			synctest.Wait()
			return held()
		}
		before := after(quietTime)

		// A request builds an index, and leaves as much again in garbage.
		index, garbage := make([]byte, indexBytes), make([]byte, indexBytes)
		runtime.KeepAlive(garbage)
		memory.requestDone()
		if now := after(quietTime); now < indexBytes || now > before+indexBytes*3/2 {
			t.Errorf("after the burst %d bytes are held, and %d were before", now, before)
		}

		// The index expires, with no request to follow.
		runtime.KeepAlive(index)
		if now := after(idleInterval); now > before+indexBytes/2 {
			t.Errorf("after the expiry %d bytes are held, and %d were before", now, before)
		}
	})
}
