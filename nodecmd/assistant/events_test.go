package assistant

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"codex-node/nodecmd/activity"
	"codex-node/store/storetest"
)

// automation calls the events tool as the Gateway's script does.
type automation struct {
	t      *testing.T
	cursor string
}

func (c *automation) poll(a *Assistant, now time.Time) string {
	c.t.Helper()
	page, err := a.eventsAfter(c.t.Context(), c.cursor, now)
	check(c.t, err)
	if len(page.Cursor) > maxEventsCursor {
		c.t.Fatalf("the cursor has %d bytes", len(page.Cursor))
	}
	c.cursor = page.Cursor
	return page.Text
}

// Turns end in bursts, some are recorded late, the node restarts, and calls fail or
// stay away for hours.
func TestEveryEndingIsToldOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	home := storetest.New(t)
	ids := home.AddMany(4, func(i int) storetest.Thread { return storetest.Thread{Legacy: i%2 == 0} })
	hidden := home.Add(storetest.Thread{Source: "exec"}).ID
	now := time.Now().Add(-6 * 24 * time.Hour)
	home.AddTurn(ids[0], storetest.Turn{Prompt: "before", Error: "answer-old", StartedAt: now.Add(-20 * time.Second)})

	a, caller := newAssistant(t, home.Dir, Events), &automation{t: t}
	var want, got []string
	poll := func() int {
		told := regexp.MustCompile(`answer-\w+`).FindAllString(caller.poll(a, now), -1)
		got = append(got, told...)
		return len(told)
	}
	poll()
	now = now.Add(time.Minute)
	for range 60 {
		for range random.IntN(4) * random.IntN(8) {
			turn := storetest.Turn{Prompt: "go", Error: fmt.Sprint("answer-", len(want))}
			now = now.Add(10 * time.Second)
			turn.StartedAt = now.Add(-30 * time.Second) // so it may be older than the last call
			home.AddTurn(ids[random.IntN(len(ids))], turn)
			want = append(want, turn.Error)
		}
		home.AddTurn(hidden, storetest.Turn{Prompt: "go", Error: "answer-hidden", StartedAt: now})
		switch random.IntN(5) {
		case 0:
			a = newAssistant(t, home.Dir, Events)
		case 1:
			now = now.Add(2 * time.Hour)
		case 2: // an answer that is lost on the way
			(&automation{t, caller.cursor}).poll(a, now)
		default:
			poll()
		}
	}
	for poll() > 0 {
	}
	if !slices.Equal(got, want) {
		t.Errorf("told %d of %d:\n%q", len(got), len(want), got)
	}
}

func TestNotifyAfterSparesShortTurnsButNoFailure(t *testing.T) {
	home := storetest.New(t)
	id := home.Add(storetest.Thread{Name: "The `nightly` [fix](x)"}).ID
	a, caller := newAssistant(t, home.Dir, Events), &automation{t: t}
	a.options.NotifyAfter = time.Hour
	now := time.Now().Add(-time.Hour)
	caller.poll(a, now)
	home.AddTurn(id, storetest.Turn{Prompt: "go", Reply: "Quick.", StartedAt: now.Add(time.Minute)})
	home.AddTurn(id, storetest.Turn{Prompt: "go", Error: "At\ncapacity", StartedAt: now.Add(2 * time.Minute)})
	const want = "✗ Codex failed on desk: ``The `nightly` [fix](x)`` in `/home/dev/src/webapp`\n`At capacity`"
	if got := caller.poll(a, time.Now()); got != want {
		t.Errorf("got %q", got)
	}
}

func TestWaitThatEndedBetweenCallsIsToldOnce(t *testing.T) {
	home := storetest.New(t)
	a, caller := newAssistant(t, home.Dir, Events), &automation{t: t}
	a.options.NotifyAfter = 30 * time.Second
	now := time.Now()
	caller.poll(a, now)
	for title, next := range map[string]struct {
		kind  activity.Kind
		after time.Duration
	}{
		"short":    {activity.Resumed, 29 * time.Second},
		"long":     {activity.Resumed, 31 * time.Second},
		"archived": {activity.Resumed, 31 * time.Second},
		"parent":   {activity.Finished, 31 * time.Second}, // its sub-agent waits on
	} {
		id := home.Add(storetest.Thread{Archived: title == "archived"}).ID
		a.waits.note(activity.Event{Kind: activity.Waiting, ThreadID: id, Title: title, At: now, InSubAgent: title == "parent"})
		a.waits.note(activity.Event{Kind: next.kind, ThreadID: id, At: now.Add(next.after)})
	}
	if got := caller.poll(a, now.Add(time.Minute)); got != "Codex waited for you, but no longer does, on desk: `long`" {
		t.Errorf("got %q", got)
	}
	if got := caller.poll(a, now.Add(70*time.Second)); got != "" {
		t.Errorf("the next call got %q", got)
	}
}

func TestCursorThatIsOfNoUseIsReplacedWithAWord(t *testing.T) {
	a, now := newAssistant(t, storetest.New(t).Dir, Events), time.Now()
	at := func(when time.Time) string { return (&eventsCursor{from: when}).encode() }
	for cursor, want := range map[string]string{
		"junk":                     "not one that this node gave",
		at(now.Add(time.Hour)):     "clock was set back",
		at(now.AddDate(0, 0, -30)): "over a week ago",
	} {
		caller := &automation{t, cursor}
		if first, second := caller.poll(a, now), caller.poll(a, now.Add(time.Second)); !strings.Contains(first, want) || second != "" {
			t.Errorf("got %q and then %q, want %q", first, second, want)
		}
	}
}

func FuzzEventsCursor(f *testing.F) {
	f.Add("junk")
	f.Add((&eventsCursor{from: time.Now(), turns: []uint32{1}, waits: []toldWait{{2, 3}}}).encode())
	f.Fuzz(func(t *testing.T, encoded string) {
		cursor, valid := decodeEventsCursor(encoded)
		if again, _ := decodeEventsCursor(cursor.encode()); valid && again.encode() != cursor.encode() {
			t.Errorf("%q reads as %v, and then as %v", encoded, cursor, again)
		}
	})
}

func TestWaitIsKnownAgainAfterARestartAndTheNextIsNew(t *testing.T) {
	began := time.Now()
	wait := func(callID string, after time.Duration) activity.Event {
		return activity.Event{Kind: activity.Waiting, ThreadID: "thread", CallID: callID, At: began.Add(after)}
	}
	told := eventsCursor{from: began}
	told.add(wait("call", 0), began.Add(time.Minute))
	told, _ = decodeEventsCursor(told.encode())
	for event, want := range map[activity.Event]bool{
		wait("call", -time.Second):  true, // as the rollout dates it
		wait("call", time.Second):   true,
		wait("call", 2*time.Minute): false, // a script's next request
		wait("other", 0):            false,
	} {
		if told.has(event) != want {
			t.Errorf("the wait of %s at %s counts as told: %t", event.CallID, event.At.Sub(began), !want)
		}
	}
}
