package search

import (
	"sync"
	"sync/atomic"
)

// A writer gathers runs into segments. It is safe for concurrent use, and does nothing
// after its first fault.
type writer struct {
	folder folder

	mu    sync.Mutex
	draft draft
	err   atomic.Pointer[error]
}

func (w *writer) add(r run, places, filters []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failure() != nil {
		return
	}
	w.draft.add(r, places, filters)
	if w.draft.columns() >= segmentColumns {
		w.save()
	}
}

func (w *writer) flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failure() == nil {
		w.save()
	}
	return w.failure()
}

func (w *writer) save() {
	if err := w.folder.save(&w.draft); err != nil {
		w.err.Store(&err)
	}
}

func (w *writer) failure() error {
	if err := w.err.Load(); err != nil {
		return *err
	}
	return nil
}
