package notify

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"codex-node/nodecmd/activity"
)

func TestOnlyWhatHasLastedIsTold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		start, events := time.Now(), make(chan activity.Event)
		var told []string
		go schedule(ctx, 30*time.Second, events, func(event activity.Event) {
			told = append(told, fmt.Sprint(time.Since(start), " ", event.Kind, " ", event.ThreadID))
		})
		send := func(kind activity.Kind, thread string, age time.Duration) {
			event := activity.Event{Kind: kind, ThreadID: thread, At: time.Now(), StartedAt: time.Now().Add(-age)}
			if kind == activity.Waiting {
				event.At = event.StartedAt
			}
			event.InSubAgent = thread == "delegated"
			events <- event
		}
		send(activity.Waiting, "standing", time.Hour)
		send(activity.Started, "any", time.Hour)
		for _, thread := range []string{"answered", "interrupted", "ignored", "delegated"} {
			send(activity.Waiting, thread, 0)
		}
		time.Sleep(29 * time.Second)
		send(activity.Resumed, "answered", 0)
		send(activity.Interrupted, "interrupted", time.Hour)
		send(activity.Interrupted, "delegated", time.Hour)
		send(activity.Finished, "ignored", 29*time.Second) // its sub-agent waits on
		send(activity.Finished, "long", 30*time.Second)
		send(activity.Failed, "short", 0)
		time.Sleep(time.Hour)
		cancel()
		synctest.Wait()
		want := []string{"0s waiting standing", "29s finished long", "29s failed short", "30s waiting ignored", "30s waiting delegated"}
		if !slices.Equal(told, want) {
			t.Errorf("got %q, want %q", told, want)
		}
	})
}
