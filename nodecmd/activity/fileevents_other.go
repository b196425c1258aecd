//go:build !linux

package activity

import (
	"time"

	"github.com/fsnotify/fsnotify"
)

// batchSpan is how long events are gathered after the first, since fsnotify hands them out one by one.
const batchSpan = 2 * time.Millisecond

// fileEvents is a queue of the system's file events.
type fileEvents struct{ notify *fsnotify.Watcher }

func openFileEvents() (*fileEvents, error) {
	notify, err := fsnotify.NewWatcher()
	return &fileEvents{notify}, err
}

// add does nothing if the path cannot be watched.
func (e *fileEvents) add(path string) { _ = e.notify.Add(path) }

func (e *fileEvents) remove(path string) {
	_ = e.notify.Remove(path) // fails if the path is gone, and its watch with it
}

// next waits for an event, and returns the paths of all that are queued. After stop it reports false.
func (e *fileEvents) next() (paths map[string]bool, open bool) {
	paths = map[string]bool{}
	var complete <-chan time.Time
	for {
		select {
		case event, open := <-e.notify.Events:
			if !open {
				return nil, false
			}
			paths[event.Name] = true
			if complete == nil {
				complete = time.After(batchSpan)
			}
		case <-e.notify.Errors: // events were lost, which the waiters' slow check makes up for
		case <-complete:
			return paths, true
		}
	}
}

func (e *fileEvents) stop() { _ = e.notify.Close() } // nothing was written through it

// close has nothing left to release after stop.
func (e *fileEvents) close() {}
