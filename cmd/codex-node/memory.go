package main

import (
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

const (
	// gcPercent lets the heap grow by half between collections. Most of it is the
	// list's cache, which is cheap to mark.
	gcPercent = 50
	// heapTarget makes the collector work harder under several huge pages. It is
	// a goal, and fails no request.
	heapTarget = 56 << 20
	// trimDelay is the quiet that ends a burst of requests.
	trimDelay = 500 * time.Millisecond
	// trimAfterBytes is more than a poll of the sidebar allocates.
	trimAfterBytes = 1 << 20
)

// keepMemorySmall tunes the collector for a service that is idle most of the day.
// Left alone, Go keeps the memory of its largest page for minutes. Call the result
// after each request.
func keepMemorySmall() (requestDone func()) {
	debug.SetGCPercent(gcPercent)
	debug.SetMemoryLimit(heapTarget)
	var trimmedAt atomic.Uint64
	trim := time.AfterFunc(trimDelay, func() {
		sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		metrics.Read(sample)
		if allocated := sample[0].Value.Uint64(); allocated-trimmedAt.Load() > trimAfterBytes {
			trimmedAt.Store(allocated)
			debug.FreeOSMemory()
		}
	})
	return func() { trim.Reset(trimDelay) }
}
