package proc

import (
	"context"
	"fmt"
	"time"
)

const (
	// Timeout is the longest that anything is waited for. It is far above what a
	// quiet machine needs, so that a busy one is slow rather than failing.
	Timeout = 3 * time.Minute

	// Polling starts briskly and backs off, since a check may cost the Gateway a request.
	firstPoll   = 5 * time.Millisecond
	slowestPoll = 250 * time.Millisecond
)

// Until calls check until it returns nil. When ctx ends or Timeout runs out,
// the error says what check last complained of.
func Until(ctx context.Context, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	for pause := firstPoll; ; pause = min(pause*3/2, slowestPoll) {
		ended := ctx.Err() != nil // read first, so that one check follows the ending
		err := check()
		if err == nil {
			return nil
		}
		if ended {
			return fmt.Errorf("%w: %w", context.Cause(ctx), err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}
