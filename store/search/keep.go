package search

import (
	"context"
	"time"
)

const (
	// updateInterval is the least time between a service's updates. A search indexes what
	// is new by itself, so updates only keep that work small. The interval is shorter than
	// the idle timeout of rollout.Cache, so only the new end of a growing thread is read.
	updateInterval = 40 * time.Second
	// After an update that took long, the wait is intervalFactor times as long, up to
	// maxUpdateInterval. That keeps the service under half a percent of a core on any home.
	intervalFactor    = 200
	maxUpdateInterval = 15 * time.Minute
)

// Keep keeps the index current until ctx ends, on half a core at most. Unless always is set,
// it does so only once a search has made an index. [Cache.ReadOnly] does not stop it.
func (s *Searcher) Keep(ctx context.Context, always bool) {
	for s.folder != "" && ctx.Err() == nil {
		began := time.Now()
		if always || s.folder.exists() {
			s.updateAll(ctx)
		}
		sleep(ctx, min(max(intervalFactor*time.Since(began), updateInterval), maxUpdateInterval))
	}
}

func (s *Searcher) updateAll(ctx context.Context) {
	defer func() {
		if cause := recover(); cause != nil { // a cache is not worth the service and its terminals
			s.home.Log.Error("updating the search index failed", "error", cause)
		}
	}()
	x := newIndex(s.folder, nil)
	defer x.close()
	all, err := s.loadAndList(ctx, x, nil)
	if err != nil {
		s.home.Log.Debug("the search index is not updated", "error", err)
		return
	}
	s.update(ctx, x, all, all, updateOptions{workers: 1, throttled: true})
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
