package threads

import (
	"context"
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

// isOpenClaws reports whether OpenClaw created a thread that its row does not hide.
func (v *view) isOpenClaws(ctx context.Context, t *Thread) bool {
	if !t.unknownOrigin {
		return false
	}
	id, badID := uuid.Parse(t.ID)
	if answer, known := v.list.origins.get(id); known && badID == nil {
		return answer
	}
	header, err := rollout.ReadHeader(ctx, v.list.home.Path(t.File))
	if err != nil {
		return false // as Codex lists a row whose rollout is empty
	}
	answer := header.Originator == hiddenOriginator
	if badID == nil {
		v.list.origins.put(id, answer)
	}
	return answer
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
