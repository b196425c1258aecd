package nodecmd

import (
	"context"

	"codex-node/nodecmd/activity"
	"codex-node/nodecmd/notify"
	"codex-node/pty/process"
)

// notify runs the user's command for events until ctx ends.
func (n *Node) notify(ctx context.Context) {
	notify.Run(ctx, notify.Options{
		Watch:   n.catalog.Activity.Watch,
		Command: func(ctx context.Context) process.Command { return n.shellCommand(ctx, n.options.Notify) },
		After:   n.options.NotifyAfter,
		Log:     n.log,
	})
}

// FollowTerminalWaits calls report with the threads that wait in the node's terminals,
// and again at each change, until ctx ends or report fails.
func (n *Node) FollowTerminalWaits(ctx context.Context, report func(map[string]activity.Reason) error) error {
	return n.catalog.Activity.FollowTerminalWaits(ctx, report)
}
