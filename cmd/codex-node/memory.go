package main

import (
	"context"
	"log/slog"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	// gcPercent lets the node's heap grow by half between collections. Most of it is
	// the list's cache, which is cheap to mark. The node has no memory limit of its
	// own: once its indexes outgrew one, the collector would run without a pause.
	gcPercent = 50

	// Memory is given back when no request has come for quietTime, if more than
	// burstBytes were allocated since the last time.
	quietTime = 500 * time.Millisecond
	// burstBytes is more than a poll of the sidebar allocates.
	burstBytes = 1 << 20

	// Indexes expire when no request is running, so a heap of more than largeHeapBytes
	// is also collected every idleInterval. A smaller one has little to give back.
	idleInterval   = time.Minute
	largeHeapBytes = 12 << 20
)

// defaultGCPercent sets the collector's pace, unless the user has with GOGC.
func defaultGCPercent(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}

// defaultMemoryLimit sets the collector's limit, unless the user has with GOMEMLIMIT.
func defaultMemoryLimit(bytes int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(bytes)
	}
}

// memoryTrimmer gives unused memory back to the system. The node is idle most of
// the day, and left alone Go keeps the memory of its largest page for minutes.
type memoryTrimmer struct {
	log    *slog.Logger
	quiet  *time.Timer // fires quietTime after the last request
	cancel context.CancelFunc
	done   sync.WaitGroup
}

func startMemoryTrimmer(log *slog.Logger) *memoryTrimmer {
	log.Debug("collector", "GOGC", readMetric("/gc/gogc:percent"), "GOMEMLIMIT", readMetric("/gc/gomemlimit:bytes"))
	ctx, cancel := context.WithCancel(context.Background())
	m := &memoryTrimmer{log: log, quiet: time.NewTimer(quietTime), cancel: cancel}
	m.done.Go(func() { m.run(ctx) })
	return m
}

func (m *memoryTrimmer) requestDone() { m.quiet.Reset(quietTime) }

func (m *memoryTrimmer) stop() {
	m.cancel()
	m.done.Wait()
}

func (m *memoryTrimmer) run(ctx context.Context) {
	const allocated, heap = "/gc/heap/allocs:bytes", "/memory/classes/heap/objects:bytes"
	idle := time.NewTicker(idleInterval)
	defer idle.Stop()
	var allocatedAtTrim uint64
	for {
		var worthwhile bool
		select {
		case <-m.quiet.C:
			worthwhile = readMetric(allocated)-allocatedAtTrim > burstBytes
		case <-idle.C:
			worthwhile = readMetric(heap) > largeHeapBytes
		case <-ctx.Done():
			return
		}
		if worthwhile {
			debug.FreeOSMemory()
			allocatedAtTrim = readMetric(allocated)
			m.log.Debug("returned unused memory", "heapBytes", readMetric(heap))
		}
	}
}

func readMetric(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
