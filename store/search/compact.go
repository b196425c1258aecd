package search

import "slices"

const (
	// Each update writes a segment. Once there are maxSmallSegments with under
	// smallColumns, they are joined, which takes a few milliseconds.
	smallColumns     = segmentColumns / 4
	maxSmallSegments = 8
	// A segment is written anew once 1/wasteShare of it is of no more use.
	wasteShare = 4
)

// A compaction moves the runs that are still of use out of some segments, and removes those.
type compaction struct {
	segments []*segment
	unusable []string
	live     map[*run]bool
}

func (c compaction) isEmpty() bool { return len(c.segments) == 0 && len(c.unusable) == 0 }

// planCompaction must be given all the listed threads, since the runs of any other are
// dropped. That is done at once: filters let a guess at a deleted thread's words be tested.
func (x *index) planCompaction(all []*entry) compaction {
	plan := compaction{unusable: x.unusable, live: make(map[*run]bool, len(all))}
	isListed := make(map[uint64]bool, len(all))
	for _, e := range all {
		isListed[e.key] = true
		runs := e.runs
		if runs == nil { // its next update may go on from any of them
			runs = x.byThread[e.key]
		}
		for _, r := range runs {
			plan.live[r] = true
		}
	}
	var small []*segment
	for _, s := range x.segments {
		size, waste, hasUnlisted := 0, 0, false
		for _, r := range s.runs {
			size += 1 + r.blocks
			if !plan.live[r] {
				waste += 1 + r.blocks
				hasUnlisted = hasUnlisted || !isListed[r.thread]
			}
		}
		switch {
		case hasUnlisted, waste*wasteShare >= size:
			plan.segments = append(plan.segments, s)
		case s.header.columns() < smallColumns:
			small = append(small, s)
		}
	}
	if len(small) >= maxSmallSegments {
		plan.segments = append(plan.segments, small...)
	}
	return plan
}

// compact removes a segment only once its runs are saved in another, so that a search in
// another process is likely to find them in one or the other.
func (x *index) compact(plan compaction) error {
	for _, name := range plan.unusable {
		x.folder.remove(name)
	}
	var d draft
	var moved []*segment
	for _, s := range plan.segments {
		// The runs of a segment stay together, since some of them share columns.
		if d.columns()+s.header.columns() > segmentColumns {
			if err := x.folder.save(&d); err != nil {
				return err
			}
		}
		if moveRuns(s, plan.live, &d) {
			moved = append(moved, s)
		} else {
			x.discard(s)
		}
	}
	if err := x.folder.save(&d); err != nil {
		return err
	}
	for _, s := range moved {
		x.discard(s)
	}
	return nil
}

// discard closes a segment first, or Windows would not remove it. A read of it then fails,
// as one of a damaged segment does.
func (x *index) discard(s *segment) {
	_ = s.file.Close() // it was only read
	x.folder.remove(s.name)
}

// discardDamaged removes the segments that a search has found damaged, for the next to make
// again. That needs no lock, since no segment is ever changed.
func (x *index) discardDamaged() {
	for _, s := range x.segments {
		if s.damaged.Load() {
			x.discard(s)
		}
	}
}

// moveRuns adds the live runs of a segment to a draft, and reports whether there were any.
// Some are left to be indexed again: those that are damaged, and those that share a column
// with a run that is dropped, whose bits would otherwise stay.
func moveRuns(s *segment, live map[*run]bool, d *draft) (moved bool) {
	isDropped := make([]bool, s.header.columns())
	for _, r := range s.runs {
		if !live[r] {
			for i := range r.blocks {
				isDropped[r.column+i] = true
			}
		}
	}
	var filters []byte
	for _, r := range s.runs {
		if !live[r] || slices.Contains(isDropped[r.column:][:r.blocks], true) {
			continue
		}
		places, err := r.readPlaces()
		if err == nil && filters == nil {
			filters, err = s.readFilters()
		}
		if err != nil {
			break
		}
		d.add(*r, places, filters[r.column*filterBytes:][:r.blocks*filterBytes])
		moved = true
	}
	return moved
}
