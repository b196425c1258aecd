package search

import (
	"sync"
	"sync/atomic"
)

// inParallel calls work for each job, starting them in order. If work panics, so does the
// caller, for whom that fails one request and not the process.
func inParallel[T any](workers int, jobs []T, work func(T)) {
	var next atomic.Int64
	var panicked atomic.Pointer[any]
	var running sync.WaitGroup
	for range min(workers, len(jobs)) {
		running.Go(func() {
			defer func() {
				if cause := recover(); cause != nil {
					panicked.Store(&cause)
				}
			}()
			for i := next.Add(1) - 1; i < int64(len(jobs)); i = next.Add(1) - 1 {
				work(jobs[i])
			}
		})
	}
	running.Wait()
	if cause := panicked.Load(); cause != nil {
		panic(*cause)
	}
}

// progress counts the jobs that are done, for a report that may be nil.
type progress struct {
	report func(done, total int)
	total  int

	mu   sync.Mutex
	done int
}

func (p *progress) step() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done++
	if p.report != nil {
		p.report(p.done, p.total)
	}
}
