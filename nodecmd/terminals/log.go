package terminals

import (
	"cmp"
	"context"
	"log/slog"
	"time"
)

const (
	// maxQueuedLines holds the start and end of every terminal, twice over.
	maxQueuedLines = 10 * Max
	// flushTimeout is how long a log that takes nothing may delay the node's stop.
	flushTimeout = time.Second
)

// logQueue writes log lines in order, from a goroutine of its own. A write can block
// for good, as it does on a pipe that nobody reads, and terminals must go on
// working. While the queue is full, further lines are dropped.
type logQueue struct {
	lines chan logLine
	stop  context.CancelFunc
	done  chan struct{}
}

type logLine struct {
	message string
	attrs   []any
}

func newLogQueue(log *slog.Logger) *logQueue {
	ctx, stop := context.WithCancel(context.Background())
	q := &logQueue{lines: make(chan logLine, maxQueuedLines), stop: stop, done: make(chan struct{})}
	go func() {
		defer close(q.done)
		for ctx.Err() == nil || len(q.lines) > 0 {
			select {
			case line := <-q.lines:
				log.Info(line.message, line.attrs...)
			case <-ctx.Done():
			}
		}
	}()
	return q
}

// add never blocks. It must not be given what a terminal shows or is sent.
func (q *logQueue) add(message, thread string, attrs ...any) {
	attrs = append([]any{"thread", cmp.Or(thread, "new")}, attrs...)
	select {
	case q.lines <- logLine{message, attrs}:
	default:
	}
}

// close waits for the queued lines to be written, for at most flushTimeout.
func (q *logQueue) close() {
	q.stop()
	select {
	case <-q.done:
	case <-time.After(flushTimeout):
	}
}
