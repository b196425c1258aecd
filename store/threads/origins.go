package threads

import (
	"context"
	"errors"
	"io/fs"
	"sync"

	"github.com/google/uuid"

	"codex-node/store/rollout"
)

// origins remembers which threads OpenClaw created, for those whose row does not
// say. That never changes, and finding it out means opening the rollout.
type origins struct {
	mu         sync.Mutex
	isOpenClaw map[uuid.UUID]bool
}

// IsOpenClaws reports whether OpenClaw created a thread that its row does not
// hide. An error means that there is no telling.
func (l *List) IsOpenClaws(ctx context.Context, t *Thread) (bool, error) {
	if !t.unknownOrigin {
		return false, nil
	}
	id, badID := uuid.Parse(t.ID)
	if answer, known := l.origins.get(id); known && badID == nil {
		return answer, nil
	}
	header, err := rollout.ReadHeader(ctx, l.home.Path(t.File))
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return false, err
	}
	if err != nil {
		return false, ctx.Err() // Codex too lists a row whose rollout is empty or damaged
	}
	answer := header.Originator == hiddenOriginator
	if badID == nil {
		l.origins.put(id, answer)
	}
	return answer, nil
}

func (o *origins) get(id uuid.UUID) (answer, known bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	answer, known = o.isOpenClaw[id]
	return answer, known
}

func (o *origins) put(id uuid.UUID, answer bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.isOpenClaw == nil {
		o.isOpenClaw = map[uuid.UUID]bool{}
	}
	o.isOpenClaw[id] = answer
}
