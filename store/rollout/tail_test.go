package rollout

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// The time of every record that the helpers write.
var recordTime = time.Date(2026, 3, 1, 10, 0, 0, 250e6, time.UTC)

func TestTailFollowsTheFile(t *testing.T) {
	var tail Tail
	path := write(t, meta())
	filler := output("c", strings.Repeat("x", 10*firstTail))
	for i, step := range []struct {
		appended   string
		unfinished bool
	}{
		{"", false},
		{started("t1")[:50], false},
		{started("t1")[50:], true},
		{filler + agent(completed("t1")), true},
		{completed("t1") + filler, false},
		{started("t2") + filler + filler, true},
		{"", true},
		{event("turn_aborted", `"reason":"interrupted"`), false},
		{started("t3") + event("thread_rolled_back", `"num_turns":1`), false},
		{started("t4"), true},
	} {
		appendTo(t, path, step.appended)
		tail = must(tail.Refresh(t.Context(), path))
		for _, got := range []Tail{tail, must(Tail{}.Refresh(t.Context(), path))} {
			if got.Unfinished() != step.unfinished || step.unfinished && !got.StartedAt.Equal(recordTime) {
				t.Errorf("step %d: %+v", i, got)
			}
		}
	}
	for _, rewritten := range []string{meta() + exchange("t1"), meta() + exchange("t1") + strings.Repeat(filler, 5)} {
		overwrite(t, path, meta()+filler+started("t5"))
		before := must(tail.Refresh(t.Context(), path))
		overwrite(t, path, rewritten+exchange("t2"))
		if after := must(before.Refresh(t.Context(), path)); !before.Unfinished() || after.Unfinished() {
			t.Errorf("around a rewrite: %+v, then %+v", before, after)
		}
	}
}

func TestTailReadsOnlyTheEnd(t *testing.T) {
	path := write(t, meta()+started("t1")+completed("t1"))
	// The hole stands for a turn's output, and takes no space on most file systems.
	must(0, os.Truncate(path, 3*maxTail))
	appendTo(t, path, "\n"+agent("still working"))

	ctx := &countdownContext{Context: t.Context()}
	ctx.left.Store(2.5 * maxTail / (128 << 10))
	got, err := Tail{}.Refresh(ctx, path)
	if err != nil || !got.Unfinished() || !got.StartedAt.Equal(recordTime) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestTailKnowsTheOpenCallsHoweverTheFileGrows(t *testing.T) {
	long := `{"cmd":"` + strings.Repeat("x", 5*skimSize) + `"}`
	text := meta() + started("t1") + call("old", "exec_command", `{"cmd":"old"}`) + started("t2") +
		call("done", "exec_command", long) + call("slow", "exec_command", `{"cmd":"make"}`) + output("done", "ok") +
		output("slow", "Process running with session ID 7\nOutput:") + call("poll", "write_stdin", `{"session_id":7}`) +
		call("ask", "request_user_input", `{"questions":[]}`)
	for _, step := range []int{37, 1000, len(text)} {
		var tail Tail
		var visited []string
		path := write(t, "")
		for part := range slices.Chunk([]byte(text), step) {
			appendTo(t, path, string(part))
			tail = must(tail.Follow(t.Context(), path, time.Time{}, func(turn TurnOutline) { visited = append(visited, turn.TurnID) }))
		}
		running := tail.Running()
		if len(running) != 2 || !running[0].Item.Get("command").Is("make") || !running[1].IsQuestion() {
			t.Errorf("in steps of %d: %+v", step, running)
		}
		if !slices.Equal(visited, []string{"t1", "t2"}) {
			t.Errorf("in steps of %d, visited %q", step, visited)
		}
	}
}

func TestTailDoesNotTakeACommandsOutputForItsStatus(t *testing.T) {
	const running = "Process running with session ID 7\n"
	path := write(t, meta()+started("t1")+
		call("ended", "exec_command", `{"cmd":"cat log"}`)+output("ended", "Process exited with code 0\nOutput:\n"+running)+
		call("slow", "exec_command", `{"cmd":"make"}`)+output("slow", running+"Output:\n"))
	tail := must(Tail{}.Refresh(t.Context(), path))
	if len(tail.Background) != 1 || tail.Background[0].ID != "slow" {
		t.Errorf("in the background: %+v", tail.Background)
	}
}
