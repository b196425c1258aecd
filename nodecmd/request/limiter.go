package request

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/semaphore"
)

const (
	// maxHeldBytes bounds the params of the admitted requests, together with the
	// answers that are kept to be sent again. It fits two of the largest uploads.
	maxHeldBytes = 48 << 20
	// smallParamsBytes fits any list, read or terminal. Params of up to that size
	// are not counted, so that uploads cannot keep those requests out.
	smallParamsBytes = 8 << 10
	// largePageBytes is the size from which only one page is in memory at a time.
	largePageBytes = 2 << 20
)

var (
	errTooManyBytes = Unavailable("this node has too many large requests waiting; try again shortly", nil)
	errMustWait     = Unavailable("another large page is being sent", nil)
)

// Limit is how many requests of one command may run at once, and how many more
// may wait for that.
type Limit struct{ Running, Waiting int }

// Limiter bounds the requests in hand, and the memory that they take. Each command
// is counted apart, so a flood of one keeps no other out.
type Limiter struct {
	heldBytes *semaphore.Weighted
	largePage *semaphore.Weighted

	mu       sync.Mutex
	commands map[string]commandSlots
}

type commandSlots struct{ admitted, running *semaphore.Weighted }

// NewLimiter returns a limiter with no request in hand.
func NewLimiter() *Limiter {
	return &Limiter{
		heldBytes: semaphore.NewWeighted(maxHeldBytes),
		largePage: semaphore.NewWeighted(1),
		commands:  map[string]commandSlots{},
	}
}

// Admit accepts or refuses a request, and never waits. A command must come with
// the same limit each time. The caller releases the permit.
func (l *Limiter) Admit(command string, limit Limit, paramsBytes int) (*Permit, error) {
	p := &Permit{limiter: l, slots: l.slotsOf(command, limit), held: map[*semaphore.Weighted]int64{}}
	if !p.tryAcquire(p.slots.admitted, 1) {
		message := fmt.Sprintf("this node has too many requests of this kind (the limit is %d); try again when one has ended", limit.Running+limit.Waiting)
		return nil, Unavailable(message, nil)
	}
	if paramsBytes > smallParamsBytes && !p.tryAcquire(l.heldBytes, int64(paramsBytes)) {
		p.Release()
		return nil, errTooManyBytes
	}
	return p, nil
}

func (l *Limiter) slotsOf(command string, limit Limit) commandSlots {
	l.mu.Lock()
	defer l.mu.Unlock()
	slots, known := l.commands[command]
	if !known {
		slots.admitted = semaphore.NewWeighted(int64(limit.Running + limit.Waiting))
		slots.running = semaphore.NewWeighted(int64(limit.Running))
		l.commands[command] = slots
	}
	return slots
}

// Permit is one request's share of a Limiter. It is not safe for concurrent use.
type Permit struct {
	limiter *Limiter
	slots   commandSlots
	held    map[*semaphore.Weighted]int64
	// mustWait means that Reserve has failed.
	mustWait bool
}

// Run calls handler when the command has a free slot, and fails only if ctx ends
// first. The slot stays taken, since the handler's answer is yet to be sent.
//
// If the handler's Reserve fails, Run gives up the slot, waits until no other
// large page is in memory, and calls handler again. So a large page that waits
// holds nothing that a small one needs.
func (p *Permit) Run(ctx context.Context, handler func()) error {
	if err := p.acquire(ctx, p.slots.running); err != nil {
		return err
	}
	handler()
	if !p.mustWait {
		return nil
	}
	p.release(p.slots.running)
	if err := p.acquire(ctx, p.limiter.largePage); err != nil {
		return err
	}
	handler()
	return nil
}

// Reserve tells the limiter that the handler's page is about to grow to that
// size. It never waits. After an error the handler must drop what it has built
// and return the error, and it will be called again from the start.
//
// A nil Permit, as at the command line, allows any size.
func (p *Permit) Reserve(pageBytes int64) error {
	if p == nil || pageBytes < largePageBytes || p.hasLargePage() {
		return nil
	}
	if p.tryAcquire(p.limiter.largePage, 1) {
		return nil
	}
	p.mustWait = true
	return errMustWait
}

// Keep ends a request whose answer has been sent, and reports whether that
// answer may stay in memory until Release, in case it must be sent again.
func (p *Permit) Keep(answerBytes int) bool {
	p.release(p.slots.running)
	p.release(p.slots.admitted)
	p.release(p.limiter.heldBytes)
	if p.hasLargePage() {
		return true
	}
	// However short the answer, the goroutine that keeps it takes a few KiB.
	return p.tryAcquire(p.limiter.heldBytes, int64(max(answerBytes, smallParamsBytes)))
}

// Release gives back all that the permit holds.
func (p *Permit) Release() {
	for s := range p.held {
		p.release(s)
	}
}

func (p *Permit) hasLargePage() bool { return p.held[p.limiter.largePage] > 0 }

func (p *Permit) acquire(ctx context.Context, s *semaphore.Weighted) error {
	err := s.Acquire(ctx, 1)
	if err == nil {
		p.held[s]++
	}
	return err
}

func (p *Permit) tryAcquire(s *semaphore.Weighted, n int64) bool {
	acquired := s.TryAcquire(n)
	if acquired {
		p.held[s] += n
	}
	return acquired
}

func (p *Permit) release(s *semaphore.Weighted) {
	s.Release(p.held[s])
	delete(p.held, s)
}
