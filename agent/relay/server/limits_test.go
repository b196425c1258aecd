package server

import (
	"context"
	"net"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"
)

func newDoor() *door { return &door{peers: map[netip.Prefix]*peer{}} }

func from(address string) net.Addr {
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.MustParseAddr(address), 1))
}

func mustEnter(t *testing.T, d *door, remote net.Addr) *pass {
	t.Helper()
	p, err := d.enter(t.Context(), remote)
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
		if got := mustEnter(t, newDoor(), remote).address.String(); got != want {
			t.Errorf("%v is seen as %s, want %s", remote, got, want)
		}
	}
}

func TestRediallingDoesNotEscapeALockout(t *testing.T) {
	d := newDoor()
	mustEnter(t, d, from("127.0.0.1"))
	guesser := mustEnter(t, d, from("127.0.0.1"))
	guesser.leave()
	if again := mustEnter(t, d, from("127.0.0.1")); again.address != guesser.address {
		t.Errorf("seen as %s, then as %s", guesser.address, again.address)
	}
}

func TestLinksAreLimited(t *testing.T) {
	d := newDoor()
	var passes []*pass
	for _, full := range [][2]string{{"2001:db8::1", "2001:db8::2"}, {"192.0.2.1", "192.0.2.2"}} {
		for range maxPeerLinks {
			passes = append(passes, mustEnter(t, d, from(full[0])))
			passes[len(passes)-1].admitted()
		}
		// First the same /64 is full, then the whole relay.
		if _, err := d.enter(t.Context(), from(full[1])); err == nil {
			t.Errorf("%s got in after %d links", full[1], len(passes))
		}
	}
	for _, p := range passes {
		p.leave()
	}
	if d.links != 0 || len(d.peers) != 0 {
		t.Errorf("%d links and %d peers are left", d.links, len(d.peers))
	}
}

func TestStrangersFromOneAddressWaitTheirTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDoor()
		var last *pass
		for range maxPeerHandshakes {
			last = mustEnter(t, d, from("192.0.2.1"))
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := d.enter(ctx, from("192.0.2.1")); err == nil {
			t.Error("one handshake too many")
		}
		mustEnter(t, d, from("192.0.2.2"))
		time.AfterFunc(time.Second, last.admitted)
		mustEnter(t, d, from("192.0.2.1"))
	})
}

func TestBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory := &budget{free: sharedBytes}
		stalled, busy, small := &account{budget: memory}, &account{budget: memory}, &account{budget: memory}
		reserve := func(a *account, size int) func() {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			release, _ := a.Reserve(ctx, size)
			return release
		}
		releaseStalled := reserve(stalled, linkBytes)
		if reserve(stalled, 1) != nil {
			t.Error("a link went past its share")
		}
		releaseRest := reserve(busy, memory.free+ownBytes)
		if reserve(busy, 1) != nil {
			t.Error("the budget was overdrawn")
		}
		releaseSmall := reserve(small, partBytes+queuedOverheadBytes)
		time.AfterFunc(time.Second, releaseStalled)
		releaseWaiter := reserve(busy, 1<<20)
		for _, release := range []func(){releaseRest, releaseSmall, releaseWaiter} {
			if release == nil {
				t.Fatal("a link got no room")
			}
			release()
		}
		if memory.free != sharedBytes {
			t.Errorf("%d bytes are free, of %d", memory.free, sharedBytes)
		}
	})
}

func TestOnlyALinkThatBorrowsMuchIsRefused(t *testing.T) {
	memory := &budget{}
	greedy, modest := &account{budget: memory}, &account{budget: memory}
	release, err := greedy.Borrow(maxBorrowedBytes)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := greedy.Borrow(1); err == nil {
		t.Error("the limit was passed")
	}
	if _, err := modest.Borrow(ownBytes); err != nil {
		t.Errorf("another link suffers: %v", err)
	}
	release()
	if _, err := greedy.Borrow(2 * ownBytes); err != nil {
		t.Errorf("after the release: %v", err)
	}
}
