package sample

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"codex-node/e2e/codex"
	"codex-node/e2e/openclaw"
	"codex-node/e2e/proc"
)

// StartWaiting adds a thread that waits for an approval, in a terminal of the node's that
// nobody is looking at. The node keeps such a terminal for as long as its turn runs.
func StartWaiting(ctx context.Context, home *codex.Home, host *openclaw.Host) error {
	const prompt = "Tag the release"
	home.Model.Script(prompt,
		codex.Remark("The tests pass, so I will write the version file."),
		codex.Escalate("echo 1.4.0 > VERSION"),
		codex.Answer("`VERSION` now says 1.4.0."))
	if err := home.StartAsking(); err != nil {
		return err
	}
	terminal, err := host.StartTerminal(ctx, filepath.Join(home.UserDir, "uploader"), prompt)
	if err != nil {
		return err
	}
	err = proc.Until(ctx, func() error {
		list, err := host.List(ctx, nil)
		if err == nil && !slices.ContainsFunc(list.Rows, func(row openclaw.Row) bool { return row.Name == "⚠ "+prompt }) {
			return errors.New("no thread waits for an approval")
		}
		return err
	})
	return errors.Join(err, terminal.Cancel(ctx))
}
