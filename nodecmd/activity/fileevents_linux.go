package activity

import (
	"encoding/binary"
	"errors"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// fileEvents is a queue of the system's file events. Linux does not use fsnotify, which puts
// the queue in Go's poller. That wakes a thread for every write of every running turn, also
// while nobody reads the queue, and so adds half to the CPU time of a watch.
type fileEvents struct {
	queue int
	// stopped becomes readable when stop is called.
	stopped int
	buffer  [16 << 10]byte

	mu    sync.Mutex
	paths map[int]string // by the kernel's number for a watch
}

func openFileEvents() (*fileEvents, error) {
	queue, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil, err
	}
	stopped, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return nil, errors.Join(err, unix.Close(queue))
	}
	return &fileEvents{queue: queue, stopped: stopped, paths: map[int]string{}}, nil
}

// add does nothing if the path cannot be watched.
func (e *fileEvents) add(path string) {
	const changes = unix.IN_CREATE | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_DELETE | unix.IN_MOVE | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF
	e.mu.Lock()
	defer e.mu.Unlock()
	if number, err := unix.InotifyAddWatch(e.queue, path, changes); err == nil {
		e.paths[number] = path
	}
}

func (e *fileEvents) remove(path string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for number, watched := range e.paths {
		if watched == path {
			delete(e.paths, number)
			_, _ = unix.InotifyRmWatch(e.queue, uint32(number)) // fails if the path is gone, and its watch with it
		}
	}
}

// next waits for an event, and returns the paths of all that are queued. After stop it reports false.
func (e *fileEvents) next() (paths map[string]bool, open bool) {
	waited := []unix.PollFd{{Fd: int32(e.queue), Events: unix.POLLIN}, {Fd: int32(e.stopped), Events: unix.POLLIN}}
	_, _ = unix.Poll(waited, -1) // a signal may end it early, and the queue is then empty
	if waited[1].Revents != 0 {
		return nil, false
	}
	paths = map[string]bool{}
	for {
		size, err := unix.Read(e.queue, e.buffer[:])
		if err != nil {
			return paths, true
		}
		e.parse(e.buffer[:size], paths)
	}
}

// parse adds the path of each event. One has four numbers of 32 bits, of which the first is its
// watch and the last the size of the name that follows. The name is empty for the watched path itself.
func (e *fileEvents) parse(events []byte, paths map[string]bool) {
	const header = unix.SizeofInotifyEvent
	e.mu.Lock()
	defer e.mu.Unlock()
	for len(events) > 0 {
		number := int(binary.NativeEndian.Uint32(events))
		end := header + int(binary.NativeEndian.Uint32(events[header-4:]))
		if watched, known := e.paths[number]; known {
			paths[filepath.Join(watched, unix.ByteSliceToString(events[header:end]))] = true
		}
		events = events[end:]
	}
}

func (e *fileEvents) stop() {
	_, _ = unix.Write(e.stopped, binary.NativeEndian.AppendUint64(nil, 1)) // adding 1 to a new counter cannot fail
}

// close must wait until next has returned.
func (e *fileEvents) close() {
	_ = errors.Join(unix.Close(e.queue), unix.Close(e.stopped)) // no data was written through them
}
