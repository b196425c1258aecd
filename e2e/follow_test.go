//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"codex-node/e2e/codex"
)

func TestShowFollowsTheDesk(t *testing.T) {
	t.Parallel()
	d := localDesk(t, codex.Options{Daemon: true, Asks: true})
	desk := d.codexAtDesk()
	check(t, desk.Submit(d.ctx, "first"))
	check(t, desk.See(d.ctx, codex.Reply("first")))
	// The heading names the model, which is what a window is waited for by.
	shown := must(d.home.OpenWindowWith(d.ctx, string(d.node.Binary), "show", "--follow"))(t)
	t.Cleanup(func() { check(t, shown.Close()) })
	check(t, shown.See(d.ctx, "~/project", codex.Reply("first"), "Done"))

	const command = "until test -e go; do sleep 0.1; done; echo $((6 * 7))"
	d.home.Model.Script("second", codex.Escalate(command), codex.Answer("It is known."))
	check(t, desk.Submit(d.ctx, "second"))
	check(t, shown.See(d.ctx, "Waiting for your approval", command, codex.Justification))
	check(t, desk.See(d.ctx, codex.Justification))
	check(t, desk.Accept())
	check(t, shown.See(d.ctx, "running: $ "+command))
	check(t, os.WriteFile(filepath.Join(d.home.Project, "go"), nil, 0o600))
	eventually(t, func() error { return inOrder(shown.Text(), "│ 42", "It is known.", "Done") })

	text := shown.Text()
	for part, want := range map[string]int{codex.Reply("first"): 1, "  second\n": 1, "Waiting": 1, "│ 42": 1, "running:": 0, "Done": 2} {
		if got := strings.Count(text, part); got != want {
			t.Errorf("%q is shown %d times, want %d:\n%s", part, got, want, text)
		}
	}
}
