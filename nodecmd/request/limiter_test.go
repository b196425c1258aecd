package request

import (
	"context"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

var readLimit = Limit{Running: 4, Waiting: 252}

func admit(t *testing.T, l *Limiter, command string, paramsBytes int) *Permit {
	t.Helper()
	p, err := l.Admit(command, readLimit, paramsBytes)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// build reports whether a page of that size is built within a minute.
func build(ctx context.Context, p *Permit, pageBytes int64) (built bool) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	err := p.Run(ctx, func() { built = p.Reserve(pageBytes) == nil })
	return built && err == nil
}

func TestAFloodOfOneCommandKeepsNoOtherOut(t *testing.T) {
	l := NewLimiter()
	huge := admit(t, l, "upload", maxHeldBytes)
	if _, err := l.Admit("upload", readLimit, smallParamsBytes+1); err == nil {
		t.Error("the limit on bytes is off")
	}
	for range 255 {
		admit(t, l, "upload", 1)
	}
	if _, err := l.Admit("upload", readLimit, 1); err == nil || !strings.Contains(err.Error(), "the limit is 256") {
		t.Errorf("request 257: %v", err)
	}
	admit(t, l, "list", smallParamsBytes)
	huge.Release()
	admit(t, l, "upload", maxHeldBytes)
}

func TestABusyCommandDelaysOnlyItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := NewLimiter()
		for i := range readLimit.Running + 1 {
			if built := build(t.Context(), admit(t, l, "read", 0), 1); built != (i < readLimit.Running) {
				t.Errorf("read %d ran: %t", i+1, built)
			}
		}
		if !build(t.Context(), admit(t, l, "list", 0), 1) {
			t.Error("the list did not run")
		}
	})
}

func TestLargeReadsThatWaitDoNotDelayASmallOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := NewLimiter()
		first := admit(t, l, "read", 0)
		if !build(t.Context(), first, largePageBytes) || first.Reserve(10*largePageBytes) != nil {
			t.Fatal("the first large page was not built")
		}
		var built atomic.Int32
		for range 20 {
			p := admit(t, l, "read", 0)
			go func() {
				defer p.Release()
				if build(t.Context(), p, largePageBytes) {
					built.Add(1)
				}
			}()
		}
		synctest.Wait()
		began := time.Now()
		if !build(t.Context(), admit(t, l, "read", 0), largePageBytes-1) || time.Since(began) > 0 {
			t.Error("the small read waited")
		}
		if !first.Keep(10 * largePageBytes) {
			t.Error("a large page cannot be kept")
		}
		synctest.Wait()
		if built.Load() != 0 {
			t.Error("a large page was built while another was in memory")
		}
		first.Release()
		synctest.Wait()
		if built.Load() != 20 {
			t.Errorf("%d of 20 were built in the end", built.Load())
		}
	})
}

func TestKeptAnswersAreBoundedAndKeepNoReadOut(t *testing.T) {
	l := NewLimiter()
	kept := 0
	for range 1000 {
		p := admit(t, l, "read", 0)
		if !build(t.Context(), p, 1<<20) {
			t.Fatal("a read did not run")
		}
		if p.Keep(1 << 20) {
			kept++
		}
	}
	if kept != maxHeldBytes>>20 {
		t.Errorf("%d MiB are kept", kept)
	}
}

func TestAnyMixOfRequestsGivesEverythingBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, random := NewLimiter(), rand.New(rand.NewPCG(1, 2))
		var requests sync.WaitGroup
		for range 2000 {
			time.Sleep(time.Duration(random.IntN(10)))
			p, err := l.Admit("read", readLimit, random.IntN(1<<19))
			if err != nil {
				continue
			}
			size, timeout, sending := random.IntN(2*largePageBytes), random.IntN(5000), random.IntN(100)
			requests.Go(func() {
				defer p.Release()
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(timeout))
				defer cancel()
				build(ctx, p, int64(size))
				time.Sleep(time.Duration(sending))
				p.Keep(size)
			})
		}
		requests.Wait()
		slots := l.commands["read"]
		if !l.heldBytes.TryAcquire(maxHeldBytes) || !l.largePage.TryAcquire(1) || !slots.admitted.TryAcquire(256) || !slots.running.TryAcquire(4) {
			t.Error("something is still held")
		}
	})
}
