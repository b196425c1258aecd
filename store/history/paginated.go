package history

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sort"

	"codex-node/store"
	"codex-node/store/rollout"
	"codex-node/store/sqlite"
)

// paginated is a history that Codex has projected into its history database,
// as the segments of its lineage, newest first.
type paginated []*segment

func (r *Reader) openPaginated(ctx context.Context, file string, rolloutsOnly bool) (source, error) {
	header, err := rollout.ReadHeader(ctx, r.home.Path(file))
	if err != nil && !errors.Is(err, rollout.ErrNoHeader) {
		return nil, err
	}
	links, err := r.home.Lineage(ctx, file, header)
	if err != nil {
		return nil, err
	}
	var state sqlite.State
	if !rolloutsOnly {
		config, err := r.home.Config()
		if err != nil {
			return nil, err
		}
		if state, err = r.home.HistoryDB(ctx, config); err != nil {
			return nil, err
		}
	}
	var p paginated
	for _, link := range links {
		s := &segment{Link: link, reader: r}
		p = append(p, s)
		if err := s.open(ctx, state); err != nil {
			p.close()
			return nil, err
		}
	}
	if only := p[0]; len(p) == 1 && only.stored == nil && only.file != nil && !only.file.Paginated() {
		return legacy{only.file}, nil
	}
	return p, nil
}

func (p paginated) turns(ctx context.Context, from int64, n int) ([]Turn, error) {
	var turns []Turn
	for i, s := range p {
		for high := min(from, s.Upper-1); len(turns) < n && high >= s.Lower; {
			batch, err := s.turns(ctx, high, n)
			if err != nil {
				return nil, err
			}
			for _, turn := range batch {
				// A fork taken in the middle of a turn has it twice.
				repeated, err := p[:i].hasTurn(ctx, turn.ID)
				if err != nil {
					return nil, err
				}
				if high = turn.Ordinal - 1; !repeated && len(turns) < n {
					turns = append(turns, turn)
				}
			}
			if len(batch) < n {
				break
			}
		}
	}
	return turns, nil
}

func (p paginated) hasTurn(ctx context.Context, id string) (bool, error) {
	for _, s := range p {
		if has, err := s.hasTurn(ctx, id); has || err != nil {
			return has, err
		}
	}
	return false, nil
}

func (p paginated) items(ctx context.Context, turn Turn) ([]ItemRef, error) {
	var items []ItemRef
	for _, s := range slices.Backward(p) {
		more, err := s.itemsOf(ctx, turn.ID)
		if err != nil {
			return nil, err
		}
		items = append(items, more...)
	}
	return items, nil
}

func (p paginated) transcript(ctx context.Context, turn Turn, from int64, n int) ([]ItemRef, error) {
	return p.newest(ctx, selection{low: turn.Ordinal, high: from, n: n})
}

func (p paginated) messages(ctx context.Context, n int) ([]ItemRef, error) {
	return p.newest(ctx, selection{high: math.MaxInt64, n: n, messagesOnly: true})
}

// selection is the newest n items with ordinals from low to high.
type selection struct {
	low, high    int64
	n            int
	messagesOnly bool
}

func (p paginated) newest(ctx context.Context, wanted selection) ([]ItemRef, error) {
	var items []ItemRef
	for _, s := range p {
		part := selection{max(wanted.low, s.Lower), min(wanted.high, s.Upper-1), wanted.n - len(items), wanted.messagesOnly}
		if part.low <= part.high && part.n > 0 {
			more, err := s.newest(ctx, part)
			if err != nil {
				return nil, err
			}
			items = append(items, more...)
		}
	}
	return items, nil
}

func (p paginated) close() {
	for _, s := range p {
		if s.file != nil {
			s.file.Close()
		}
	}
}

// segment reads one link from its rows and, where those stop short, from its
// rollout as well. Both number their records alike, so they merge by ordinal.
type segment struct {
	store.Link
	reader *Reader
	stored *projection      // nil when the database has no turn of it
	file   *rollout.History // nil until needed
	behind bool             // the rollout has more than the rows
	// These index the rollout when it is behind, and are made on first use.
	turnIDs map[string]bool
	byOrder []ownedRef // oldest first
}

type ownedRef struct {
	rollout.Ref
	turn int
}

func (s *segment) open(ctx context.Context, state sqlite.State) (err error) {
	if state.Ready {
		if s.stored, err = openProjection(ctx, state, s.Link); err != nil {
			return err
		}
	}
	if s.File == "" || s.stored != nil && s.stored.complete(s.reader.home.Path(s.File)) {
		return nil
	}
	err = s.openFile(ctx)
	s.behind = err == nil && s.file.Paginated()
	return err
}

func (s *segment) openFile(ctx context.Context) (err error) {
	if s.file == nil {
		s.file, err = s.reader.rollouts.Open(ctx, s.reader.home.Path(s.File))
	}
	return err
}

func (s *segment) turns(ctx context.Context, high int64, n int) (turns []Turn, err error) {
	if s.stored != nil {
		turns, err = s.stored.turns(ctx, high, n)
	}
	if err != nil || !s.behind {
		return turns, err
	}
	for _, turn := range recordedTurns(s.file, s.Lower, high, n) {
		switch at := slices.IndexFunc(turns, func(t Turn) bool { return t.ID == turn.ID }); {
		case at < 0:
			turns = append(turns, turn)
		case turns[at].Status == rollout.InProgress:
			turns[at] = turn
		}
	}
	slices.SortFunc(turns, func(a, b Turn) int { return cmp.Compare(b.Ordinal, a.Ordinal) })
	return turns[:min(n, len(turns))], nil
}

func (s *segment) hasTurn(ctx context.Context, id string) (bool, error) {
	if s.behind && s.turnIDs == nil {
		s.turnIDs = map[string]bool{}
		for _, turn := range recordedTurns(s.file, s.Lower, s.Upper-1, math.MaxInt) {
			s.turnIDs[turn.ID] = true
		}
	}
	if s.turnIDs[id] || s.stored == nil {
		return s.turnIDs[id], nil
	}
	return s.stored.hasTurn(ctx, id)
}

func (s *segment) itemsOf(ctx context.Context, turnID string) (items []ItemRef, err error) {
	if s.stored != nil {
		items, err = s.stored.itemsOf(ctx, turnID, s.recover)
	}
	if err != nil || !s.behind {
		return items, err
	}
	for _, ref := range s.file.RefsOf(turnID) {
		if s.Lower <= ref.Ordinal && ref.Ordinal < s.Upper {
			items = append(items, recordedItem(s.file, ref, turnID))
		}
	}
	return mergeItems(items), nil
}

func (s *segment) newest(ctx context.Context, wanted selection) (items []ItemRef, err error) {
	if s.stored != nil {
		items, err = s.stored.newest(ctx, wanted, s.recover)
	}
	if err != nil || !s.behind {
		return items, err
	}
	refs, stored := s.allRefs(), len(items)
	end := sort.Search(len(refs), func(i int) bool { return refs[i].Ordinal > wanted.high })
	for _, ref := range slices.Backward(refs[:end]) {
		if ref.Ordinal < wanted.low || len(items)-stored == wanted.n {
			break
		}
		if ref.Message || !wanted.messagesOnly {
			items = append(items, recordedItem(s.file, ref.Ref, s.file.Turn(ref.turn).ID))
		}
	}
	items = mergeItems(items)
	slices.Reverse(items)
	return items[:min(wanted.n, len(items))], nil
}

func (s *segment) allRefs() []ownedRef {
	if s.byOrder == nil {
		for turn := range s.file.Len() {
			for _, ref := range s.file.Refs(turn, rollout.Codex) {
				s.byOrder = append(s.byOrder, ownedRef{ref, turn})
			}
		}
		slices.SortFunc(s.byOrder, func(a, b ownedRef) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
	}
	return s.byOrder
}

// mergeItems orders items oldest first. Of two with one ordinal it keeps the
// earlier in the slice.
func mergeItems(items []ItemRef) []ItemRef {
	slices.SortStableFunc(items, func(a, b ItemRef) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
	return slices.CompactFunc(items, func(a, b ItemRef) bool { return a.Ordinal == b.Ordinal })
}

// recover reads from the rollout an item whose row is of no use. It returns nil
// if the rollout lacks the item too.
func (s *segment) recover(ctx context.Context, turnID string, ordinal int64) ([]byte, error) {
	if s.File == "" {
		return nil, nil
	}
	if err := s.openFile(ctx); err != nil {
		return nil, err
	}
	for _, ref := range s.file.RefsOf(turnID) {
		if ref.Ordinal == ordinal {
			item, err := s.file.Item(ctx, ref)
			return item.JSON, err
		}
	}
	return nil, nil
}
