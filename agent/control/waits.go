package control

import (
	"context"
	"io"
	"sync"

	"github.com/go-json-experiment/json"

	"codex-node/nodecmd/activity"
)

// FollowWaits calls report with the threads that wait in a running node's terminals, and
// again at each change, until ctx ends. It returns at once if no node runs, or one too old to tell.
func FollowWaits(ctx context.Context, stateDir string, report func(map[string]activity.Reason)) {
	c, err := dial(ctx, stateDir)
	if err != nil {
		return
	}
	defer c.session.Close()
	defer context.AfterFunc(ctx, func() { c.session.Close() })()
	if writeFrame(c.stream, askWaits, nil) != nil {
		return
	}
	for {
		k, body, err := readFrame(c.stream)
		var waiting map[string]activity.Reason
		if err != nil || k != waits || json.Unmarshal(body, &waiting) != nil {
			return
		}
		report(waiting)
	}
}

func (s Server) serveWaits(ctx context.Context, stream io.ReadWriter, streams *sync.WaitGroup) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	streams.Go(func() {
		_, _ = io.Copy(io.Discard, stream) // the client sends nothing more, so this ends when it leaves
		cancel()
	})
	return s.Node.FollowTerminalWaits(ctx, func(waiting map[string]activity.Reason) error {
		return writeJSON(stream, waits, waiting)
	})
}
