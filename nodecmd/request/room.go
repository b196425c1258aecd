package request

import "context"

// largeBytes is the size from which a request must wait for the Room.
const largeBytes = 2 << 20

// Room holds one large page at a time, from when it is begun until it is sent.
// Small ones need no room, so they never wait for it.
type Room chan struct{}

// NewRoom returns an empty Room.
func NewRoom() Room { return make(Room, 1) }

type claim struct {
	room Room
	held bool
}

type claimKey struct{}

// Offer returns a context in which one request may call Reserve. Call release
// when its page has been sent.
func (r Room) Offer(ctx context.Context) (_ context.Context, release func()) {
	c := &claim{room: r}
	return context.WithValue(ctx, claimKey{}, c), func() {
		if c.held {
			<-r
		}
	}
}

// Reserve waits until the request may hold that many bytes. Where no Room was
// offered, as at the command line, it may hold any number.
func Reserve(ctx context.Context, bytes int64) error {
	if bytes < largeBytes {
		return nil
	}
	c, _ := ctx.Value(claimKey{}).(*claim)
	if c == nil || c.held {
		return nil
	}
	select {
	case c.room <- struct{}{}:
		c.held = true
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
