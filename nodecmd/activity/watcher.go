package activity

import (
	"path/filepath"
	"sync"

	"github.com/fsnotify/fsnotify"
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
	listeners map[string]map[chan struct{}]bool // by watched path
}

// watch returns a channel that is signalled when a file, or an entry of a folder,
// changes. The caller must call stop.
//
// Watch as little as possible: on macOS a folder costs a descriptor for each of its
// files, and on Windows a watch keeps the folder from being moved.
func (w *watcher) watch(path string) (changed <-chan struct{}, stop func()) {
	path = filepath.Clean(path)
	listener := make(chan struct{}, 1)
	w.changing.Lock()
	defer w.changing.Unlock()
	if w.notify == nil {
		notify, err := fsnotify.NewWatcher()
		if err != nil {
			return nil, func() {}
		}
		w.notify = notify
		w.reader.Go(func() { w.deliver(notify) })
	}
	w.addListener(path, listener)
	_ = w.notify.Add(path)
	return listener, func() { w.unwatch(path, listener) }
}

func (w *watcher) unwatch(path string, listener chan struct{}) {
	w.changing.Lock()
	defer w.changing.Unlock()
	onPath, paths := w.removeListener(path, listener)
	switch {
	case paths == 0:
		_ = w.notify.Close() // nothing was written through it
		w.reader.Wait()
		w.notify = nil
	case onPath == 0:
		_ = w.notify.Remove(path) // fails if the path is gone, and its watch with it
	}
}

func (w *watcher) addListener(path string, listener chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.listeners == nil {
		w.listeners = map[string]map[chan struct{}]bool{}
	}
	if w.listeners[path] == nil {
		w.listeners[path] = map[chan struct{}]bool{}
	}
	w.listeners[path][listener] = true
}

// removeListener returns how many listeners remain on the path, and how many paths have any.
func (w *watcher) removeListener(path string, listener chan struct{}) (onPath, paths int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.listeners[path], listener)
	if len(w.listeners[path]) == 0 {
		delete(w.listeners, path)
	}
	return len(w.listeners[path]), len(w.listeners)
}

// deliver passes events on until notify is closed.
func (w *watcher) deliver(notify *fsnotify.Watcher) {
	for {
		select {
		case event, open := <-notify.Events:
			if !open {
				return
			}
			w.signal(event.Name)
			w.signal(filepath.Dir(event.Name))
		case <-notify.Errors: // events were lost, which the waiters' slow check makes up for
		}
	}
}

func (w *watcher) signal(path string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for listener := range w.listeners[path] {
		select {
		case listener <- struct{}{}:
		default:
		}
	}
}
