package request

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestOneLargePageAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		room := NewRoom()
		fits := func(bytes int64) bool {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			ctx, release := room.Offer(ctx)
			defer release()
			return Reserve(ctx, bytes) == nil
		}
		first, release := room.Offer(t.Context())
		if Reserve(first, largeBytes) != nil || Reserve(first, 2*largeBytes) != nil {
			t.Fatal("the first page found no room")
		}
		if fits(largeBytes) || !fits(largeBytes-1) {
			t.Error("beside a large page, only a small one should fit")
		}
		if release(); !fits(largeBytes) {
			t.Error("the room was not released")
		}
	})
}
