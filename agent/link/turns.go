package link

import "sync"

// maxOvertakingBytes is how much may pass a waiting large message, so that busy
// terminals delay a page and never starve it.
const maxOvertakingBytes = 256 << 10

// turns is a lock that urgent writers get first, each kind in order of arrival.
type turns struct {
	mu            sync.Mutex
	taken         bool
	urgent, large []waiter
	overtaken     int // bytes that have passed large[0]
}

type waiter struct {
	size  int
	ready chan struct{}
}

func (t *turns) take(size int, urgent bool) {
	t.mu.Lock()
	if !t.taken {
		t.taken = true
		t.mu.Unlock()
		return
	}
	w := waiter{size, make(chan struct{})}
	if urgent {
		t.urgent = append(t.urgent, w)
	} else {
		t.large = append(t.large, w)
	}
	t.mu.Unlock()
	<-w.ready
}

func (t *turns) pass() {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case len(t.large) > 0 && (len(t.urgent) == 0 || t.overtaken >= maxOvertakingBytes):
		close(t.large[0].ready)
		t.large, t.overtaken = t.large[1:], 0
	case len(t.urgent) > 0:
		if len(t.large) > 0 {
			t.overtaken += t.urgent[0].size
		}
		close(t.urgent[0].ready)
		t.urgent = t.urgent[1:]
	default:
		t.taken = false
	}
}
