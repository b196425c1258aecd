// Package logqueue stands between the node and its log. A write to the log can
// block for good, as it does on a pipe that nobody reads, and the node must go on
// answering.
package logqueue

import (
	"context"
	"log/slog"
	"time"
)

const (
	// maxLines may wait for a log that is stuck. Later ones are dropped.
	maxLines = 512
	// flushTimeout is how long a log that is stuck may delay the node's exit.
	flushTimeout = time.Second
)

// New returns a logger that never blocks, and whose lines reach log in order.
// stop writes the lines that still wait, and later ones are dropped.
func New(log *slog.Logger) (queued *slog.Logger, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	lines := make(chan line, maxLines)
	flushed := make(chan struct{})
	go func() {
		defer close(flushed)
		for ctx.Err() == nil || len(lines) > 0 {
			select {
			case l := <-lines:
				_ = l.handler.Handle(context.Background(), l.record) // there is nowhere to report that
			case <-ctx.Done():
			}
		}
	}()
	stop = func() {
		cancel()
		select {
		case <-flushed:
		case <-time.After(flushTimeout):
		}
	}
	return slog.New(handler{log.Handler(), lines}), stop
}

type line struct {
	handler slog.Handler
	record  slog.Record
}

type handler struct {
	slog.Handler
	lines chan<- line
}

func (h handler) Handle(_ context.Context, record slog.Record) error {
	select {
	case h.lines <- line{h.Handler, record.Clone()}:
	default:
	}
	return nil
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.Handler.WithAttrs(attrs), h.lines}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.Handler.WithGroup(name), h.lines}
}
