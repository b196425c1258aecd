package agent

import (
	"context"
	"log/slog"
	"time"
)

const (
	// maxQueuedLogLines wait for a log that is stuck. Later ones are dropped.
	maxQueuedLogLines = 256
	// logFlushTimeout keeps a log that is stuck from holding up the node's exit.
	logFlushTimeout = time.Second
)

// logQueue stands between the agent and a log that can block, as a full pipe or
// a paused console does. The node must go on reconnecting and answering then.
type logQueue struct {
	log     slog.Handler
	records chan slog.Record
}

func newLogQueue(log *slog.Logger) *logQueue {
	return &logQueue{log.Handler(), make(chan slog.Record, maxQueuedLogLines)}
}

// add never blocks.
func (q *logQueue) add(level slog.Level, message string, args ...any) {
	if !q.log.Enabled(context.Background(), level) {
		return
	}
	record := slog.NewRecord(time.Now(), level, message, 0)
	record.Add(args...)
	select {
	case q.records <- record:
	default:
	}
}

// start writes the queue to the log until stop, after which nothing may be added.
func (q *logQueue) start() (stop func()) {
	flushed := make(chan struct{})
	go func() {
		defer close(flushed)
		for record := range q.records {
			_ = q.log.Handle(context.Background(), record) // there is nowhere to report that
		}
	}()
	return func() {
		close(q.records)
		select {
		case <-flushed:
		case <-time.After(logFlushTimeout):
		}
	}
}
