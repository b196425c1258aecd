package server

import (
	"context"
	"net"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/semaphore"
)

func from(address string) net.Addr {
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.MustParseAddr(address), 1))
}

func mustAcquire(t *testing.T, d *limiter, remote net.Addr) *slot {
	t.Helper()
	p, err := d.acquire(t.Context(), remote)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestTheGatewayNeverSeesLoopback(t *testing.T) {
	for remote, want := range map[net.Addr]string{
		from("203.0.113.9"):                   "203.0.113.9",
		from("::ffff:203.0.113.9"):            "203.0.113.9",
		from("fe80::1%eth0"):                  "fe80::1",
		from("127.0.0.1"):                     "198.18.0.1",
		from("127.9.9.9"):                     "198.18.0.1",
		from("::ffff:127.0.0.1"):              "198.18.0.1",
		from("::1"):                           "198.18.0.1",
		from("0.0.0.0"):                       "198.18.0.1",
		&net.UnixAddr{Net: "unix", Name: "@"}: "198.18.0.1",
	} {
		if got := mustAcquire(t, newLimiter(), remote).address.String(); got != want {
			t.Errorf("%v is seen as %s, want %s", remote, got, want)
		}
	}
}

func TestRediallingDoesNotEscapeALockout(t *testing.T) {
	d := newLimiter()
	mustAcquire(t, d, from("127.0.0.1"))
	guesser := mustAcquire(t, d, from("127.0.0.1"))
	guesser.release()
	if again := mustAcquire(t, d, from("127.0.0.1")); again.address != guesser.address {
		t.Errorf("seen as %s, then as %s", guesser.address, again.address)
	}
}

func TestLinksAreLimited(t *testing.T) {
	d := newLimiter()
	var slots []*slot
	for _, full := range [][2]string{{"2001:db8::1", "2001:db8::2"}, {"192.0.2.1", "192.0.2.2"}} {
		for range maxPeerLinks {
			slots = append(slots, mustAcquire(t, d, from(full[0])))
			slots[len(slots)-1].endHandshake()
		}
		// First the same /64 is full, then the whole relay.
		if _, err := d.acquire(t.Context(), from(full[1])); err == nil {
			t.Errorf("%s got in after %d links", full[1], len(slots))
		}
	}
	for _, p := range slots {
		p.release()
	}
	if d.links != 0 || len(d.peers) != 0 {
		t.Errorf("%d links and %d peers are left", d.links, len(d.peers))
	}
}

func TestStrangersFromOneAddressWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newLimiter()
		var last *slot
		for range maxPeerHandshakes {
			last = mustAcquire(t, d, from("192.0.2.1"))
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := d.acquire(ctx, from("192.0.2.1")); err == nil {
			t.Error("one handshake too many")
		}
		mustAcquire(t, d, from("192.0.2.2"))
		time.AfterFunc(time.Second, last.endHandshake)
		mustAcquire(t, d, from("192.0.2.1"))
	})
}

func TestAQuotaKeepsToBothLimitsAndGivesAllBack(t *testing.T) {
	shared := semaphore.NewWeighted(sharedBytes)
	stalled, other := &quota{shared: shared}, &quota{shared: shared}
	if !stalled.tryAcquire(maxLinkBytes) || stalled.tryAcquire(1) {
		t.Error("a link must get its limit, and no more")
	}
	const rest = sharedBytes - maxLinkBytes
	if !other.tryAcquire(rest) || other.tryAcquire(1) {
		t.Error("another link must get what is left, and no more")
	}
	stalled.release(maxLinkBytes)
	other.release(rest)
	if !shared.TryAcquire(sharedBytes) {
		t.Error("some memory was not given back")
	}
}
