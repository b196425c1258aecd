package rollout

import (
	"os"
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
