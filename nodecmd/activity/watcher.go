package activity

import (
	"path/filepath"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// batchSpan is how long file events are gathered, and batchInterval the pause before the next are.
	// Together they stay under the 100 ms within which a wait is to be told.
	batchSpan     = 2 * time.Millisecond
	batchInterval = 90 * time.Millisecond
)

// watcher shares one fsnotify watcher among those who wait, since Linux allows a user
// few of them. It has none while nobody waits. Events are only a hint: one can be
// lost, and a path that cannot be watched gives none. The zero watcher is ready to use.
type watcher struct {
	// changing is held while paths are added or removed. It is not mu, because on
	// Windows those calls wait for the goroutine that is delivering an event.
	changing sync.Mutex
	notify   *fsnotify.Watcher
	reader   sync.WaitGroup

	mu        sync.Mutex
	listeners map[string]map[*listener]bool // by watched path
}

// A listener is told the path of what has changed. It must not block.
type listener func(path string)

// watch calls changed when a file, or an entry of a folder, changes. The caller must
// call stop.
//
// Watch as little as possible: on macOS a folder costs a descriptor for each of its
// files, and on Windows a watch keeps the folder from being moved.
func (w *watcher) watch(path string, changed listener) (stop func()) {
	path = filepath.Clean(path)
	l := &changed
	w.changing.Lock()
	defer w.changing.Unlock()
	if w.notify == nil {
		notify, err := fsnotify.NewWatcher()
		if err != nil {
			return func() {}
		}
		w.notify = notify
		w.reader.Go(func() { w.deliver(notify) })
	}
	w.addListener(path, l)
	_ = w.notify.Add(path)
	return func() { w.unwatch(path, l) }
}

func (w *watcher) unwatch(path string, l *listener) {
	w.changing.Lock()
	defer w.changing.Unlock()
	onPath, paths := w.removeListener(path, l)
	switch {
	case paths == 0:
		_ = w.notify.Close() // nothing was written through it
		w.reader.Wait()
		w.notify = nil
	case onPath == 0:
		_ = w.notify.Remove(path) // fails if the path is gone, and its watch with it
	}
}

func (w *watcher) addListener(path string, l *listener) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.listeners == nil {
		w.listeners = map[string]map[*listener]bool{}
	}
	if w.listeners[path] == nil {
		w.listeners[path] = map[*listener]bool{}
	}
	w.listeners[path][l] = true
}

// removeListener returns how many listeners remain on the path, and how many paths have any.
func (w *watcher) removeListener(path string, l *listener) (onPath, paths int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.listeners[path], l)
	if len(w.listeners[path]) == 0 {
		delete(w.listeners, path)
	}
	return len(w.listeners[path]), len(w.listeners)
}

// deliver passes events on until notify is closed. It takes them in batches and leaves
// the next in the system's queue meanwhile, since waking for each write of a running turn
// would cost more than all that is done about it. After a quiet time there is no delay.
func (w *watcher) deliver(notify *fsnotify.Watcher) {
	for {
		paths, open := nextBatch(notify)
		if !open {
			return
		}
		w.tell(paths)
		time.Sleep(batchInterval)
	}
}

func nextBatch(notify *fsnotify.Watcher) (paths map[string]bool, open bool) {
	paths = map[string]bool{}
	var complete <-chan time.Time
	for {
		select {
		case event, open := <-notify.Events:
			if !open {
				return nil, false
			}
			paths[event.Name] = true
			if complete == nil {
				complete = time.After(batchSpan)
			}
		case <-notify.Errors: // events were lost, which the waiters' slow check makes up for
		case <-complete:
			return paths, true
		}
	}
}

func (w *watcher) tell(paths map[string]bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for path := range paths {
		for _, watched := range []string{path, filepath.Dir(path)} {
			for l := range w.listeners[watched] {
				(*l)(path)
			}
		}
	}
}
