package agent

import (
	"context"
	"sync"

	"codex-node/nodecmd"
	"codex-node/nodecmd/request"
)

const (
	// maxInvokes counts those running and those waiting for their turn.
	maxInvokes = 512
	// maxParamsBytes leaves room for two of the largest uploads.
	maxParamsBytes = 48 << 20
)

var errBusy = request.Unavailable("this node has too many requests waiting; try again shortly", nil)

// load bounds the invokes in hand, across connections.
type load struct {
	mu             sync.Mutex
	invokes, bytes int
	// Each command has slots of its own, so a list never waits behind slow reads.
	slots map[*nodecmd.Command]chan struct{}
}

func newLoad() *load { return &load{slots: map[*nodecmd.Command]chan struct{}{}} }

// admit reports whether there is room for one more invoke. If so, call leave.
func (l *load) admit(bytes int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.invokes >= maxInvokes || l.bytes+bytes > maxParamsBytes {
		return false
	}
	l.invokes, l.bytes = l.invokes+1, l.bytes+bytes
	return true
}

func (l *load) leave(bytes int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.invokes, l.bytes = l.invokes-1, l.bytes-bytes
}

// inTurn calls run once the command has a free slot, unless ctx ends first.
func (l *load) inTurn(ctx context.Context, command *nodecmd.Command, run func()) {
	l.mu.Lock()
	slots := l.slots[command]
	if slots == nil {
		slots = make(chan struct{}, command.Parallel)
		l.slots[command] = slots
	}
	l.mu.Unlock()
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
		run()
	case <-ctx.Done():
	}
}
