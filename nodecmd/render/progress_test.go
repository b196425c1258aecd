package render

import (
	"testing"
	"time"

	"codex-node/nodecmd/activity"
	"codex-node/nodecmd/daemon"
	"codex-node/store/rawjson"
	"codex-node/store/rollout"
)

func TestProgressSaysWhatIsHappeningAndAsOfWhen(t *testing.T) {
	now := time.Date(2027, 1, 4, 18, 20, 7, 0, time.UTC)
	since := now.Add(-90 * time.Second)
	command := rollout.OpenCall{ID: "c", At: now.Add(5 * time.Second), Item: rawjson.Value(`{"type":"commandExecution","command":"make"}`)}
	question := rollout.OpenCall{Name: "request_user_input", Arguments: rawjson.Value(
		`{"questions":[{"question":"Use [this](x)?\u001b[2J","options":[{"label":"Yes","description":"Do"},{"label":"No"}]}]}`)}
	request := daemon.Request{
		Kind: daemon.Command, ItemID: "c", Command: "make deploy", Cwd: "/srv", Reason: "**Trust** me", Choices: []string{"yes", "no"},
	}
	const asOf = " for 1m30s · as of 18:20:07 UTC\n\n"
	for want, state := range map[string]activity.State{
		"**Working**" + asOf + "Started 0s ago and not finished:\n\n```sh\nmake\n```": {
			StartedAt: since, Running: []rollout.OpenCall{command}, WaitsKnown: true,
		},
		"**⚠ Waiting for your approval**" + asOf + "```sh\nmake deploy\n```\n\nIn `\"/srv\"`\n\nReason: `**Trust** me`\n\n" +
			"Choices: `yes` · `no`\n\n“Open in terminal” lets you answer it.": {
			Wait:       &activity.Wait{On: activity.Approval, Since: since, Calls: []rollout.OpenCall{command}, Requests: []daemon.Request{request}},
			WaitsKnown: true,
		},
		"**⚠ Waiting for your answer**" + asOf + "`Use [this](x)?`\n\n(1) `Yes` · `Do`\n\n(2) `No`\n\n“Open in terminal” lets you answer it, " +
			"unless the thread is open in a window that does not use Codex's daemon: then answer it there.": {
			Wait: &activity.Wait{On: activity.Question, Since: since, Calls: []rollout.OpenCall{question}},
		},
	} {
		if got := Progress("/home/dev", state, now).Text; got != want {
			t.Errorf("got:\n%s\nwant:\n%s", got, want)
		}
	}
}
