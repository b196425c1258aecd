package rollout

import (
	"os"
	"strings"
	"testing"
	"time"
)

// The time of every record that the helpers write.
var recordTime = time.Date(2026, 3, 1, 10, 0, 0, 250e6, time.UTC)

func TestActivityFollowsTheFile(t *testing.T) {
	cache, path := NewCache(), write(t, meta())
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
		for _, c := range []*Cache{cache, NewCache()} {
			got := must(c.Activity(t.Context(), path))
			if got.Unfinished != step.unfinished || got.StartedAt.Equal(recordTime) != step.unfinished {
				t.Errorf("step %d: %+v", i, got)
			}
		}
	}
	overwrite(t, path, meta()+exchange("t1"))
	if must(cache.Activity(t.Context(), path)).Unfinished {
		t.Error("unfinished after a rewrite")
	}
}

func TestActivityReadsOnlyTheTail(t *testing.T) {
	path := write(t, meta()+started("t1")+completed("t1"))
	// The hole stands for a turn's output, and takes no room on most file systems.
	must(0, os.Truncate(path, 3*maxTail))
	appendTo(t, path, "\n"+agent("still working"))

	ctx := &patience{Context: t.Context()}
	ctx.left.Store(2.5 * maxTail / (128 << 10))
	got, err := NewCache().Activity(ctx, path)
	if err != nil || !got.Unfinished || !got.StartedAt.Equal(recordTime) {
		t.Errorf("got %+v, %v", got, err)
	}
}
