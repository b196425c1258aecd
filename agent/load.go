package agent

import (
	"context"
	"sync"

	"codex-node/nodecmd"
	"codex-node/nodecmd/request"
)

const (
	// maxInvokes counts one command's running and waiting invokes.
	maxInvokes = 256
	// maxParamsBytes leaves room for two of the largest uploads.
	maxParamsBytes = 48 << 20
	// smallRequestBytes fits any list or read, which is let in even beyond maxParamsBytes.
	smallRequestBytes = 8 << 10
)

var errBusy = request.Unavailable("this node has too many requests waiting; try again shortly", nil)

// load bounds the invokes in hand, across connections. Each command has a queue
// of its own, so a flood of reads keeps no list or terminal out.
type load struct {
	room request.Room

	mu     sync.Mutex
	bytes  int
	queues map[*nodecmd.Command]*queue
}

type queue struct {
	invokes int
	slots   chan struct{}
}

func newLoad() *load { return &load{room: request.NewRoom(), queues: map[*nodecmd.Command]*queue{}} }

// admission is one invoke's place in the load.
type admission struct {
	load  *load
	queue *queue
	bytes int
}

// admit finds room for one more invoke, which must then call leave.
func (l *load) admit(command *nodecmd.Command, bytes int) (admission, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	q := l.queues[command]
	if q == nil {
		q = &queue{slots: make(chan struct{}, command.Parallel)}
		l.queues[command] = q
	}
	if q.invokes >= maxInvokes || bytes > smallRequestBytes && l.bytes+bytes > maxParamsBytes {
		return admission{}, errBusy
	}
	q.invokes, l.bytes = q.invokes+1, l.bytes+bytes
	return admission{l, q, bytes}, nil
}

func (a admission) leave() {
	a.load.mu.Lock()
	defer a.load.mu.Unlock()
	a.queue.invokes, a.load.bytes = a.queue.invokes-1, a.load.bytes-a.bytes
}

// inTurn calls run once the command has a free slot, unless ctx ends first.
func (a admission) inTurn(ctx context.Context, run func(context.Context)) {
	select {
	case a.queue.slots <- struct{}{}:
		defer func() { <-a.queue.slots }()
		ctx, release := a.load.room.Offer(ctx)
		defer release()
		run(ctx)
	case <-ctx.Done():
	}
}
