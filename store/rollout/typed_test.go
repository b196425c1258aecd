package rollout

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestTypedSince(t *testing.T) {
	since := time.Date(2027, 1, 4, 12, 0, 0, 500e6, time.UTC)
	turn := func(after time.Duration, trigger string) string {
		const format = `{"timestamp":%q,"type":"event_msg","payload":{"type":"task_started","turn_attribution":{"turn_trigger":%s},"turn_id":"t"}}` + "\n"
		return fmt.Sprintf(format, since.Add(after).Format("2006-01-02T15:04:05.000Z"), trigger)
	}
	filler := output("c", strings.Repeat("x", 10*firstTypedSearch))
	typed := turn(time.Millisecond, `"user"`)
	for name, c := range map[string]struct {
		lines string
		found bool
	}{
		"no turn":               {"", false},
		"typed":                 {typed, true},
		"typed just before":     {turn(-time.Millisecond, `"user"`), false},
		"behind other turns":    {typed + filler + turn(time.Second, `"goal"`) + filler, true},
		"started by Codex":      {turn(-time.Hour, `"user"`) + turn(1e9, `"daemon_recovery"`) + turn(2e9, `"queue"`) + turn(3e9, "null"), false},
		"quoted in tool output": {output("c", typed), false},
	} {
		at, found := TypedSince(t.Context(), write(t, meta()+c.lines), since)
		if found != c.found || found != at.Equal(since.Add(time.Millisecond)) {
			t.Errorf("%s: got %v, %v", name, at, found)
		}
	}
}
