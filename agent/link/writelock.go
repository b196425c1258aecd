package link

import "sync"

// maxOvertakingBytes is how much may pass a waiting large message, so that busy
// terminals delay a page and never starve it.
const maxOvertakingBytes = 256 << 10

// writeLock is a lock that urgent writers get first, each kind in order of arrival.
type writeLock struct {
	mu            sync.Mutex
	locked        bool
	urgent, large []waiter
	overtaken     int // bytes that have passed large[0]
}

type waiter struct {
	size  int
	ready chan struct{}
}

func (l *writeLock) lock(size int, urgent bool) {
	l.mu.Lock()
	if !l.locked {
		l.locked = true
		l.mu.Unlock()
		return
	}
	w := waiter{size, make(chan struct{})}
	if urgent {
		l.urgent = append(l.urgent, w)
	} else {
		l.large = append(l.large, w)
	}
	l.mu.Unlock()
	<-w.ready
}

func (l *writeLock) unlock() {
	l.mu.Lock()
	defer l.mu.Unlock()
	largeGoesNext := len(l.urgent) == 0 || l.overtaken >= maxOvertakingBytes
	switch {
	case len(l.large) > 0 && largeGoesNext:
		close(l.large[0].ready)
		l.large, l.overtaken = l.large[1:], 0
	case len(l.urgent) > 0:
		if len(l.large) > 0 {
			l.overtaken += l.urgent[0].size
		}
		close(l.urgent[0].ready)
		l.urgent = l.urgent[1:]
	default:
		l.locked = false
	}
}
