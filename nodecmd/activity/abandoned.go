package activity

import (
	"cmp"
	"context"
	"time"

	"codex-node/nodecmd/daemon"
	"codex-node/store/live"
	"codex-node/store/rollout"
)

const (
	// clockSlack covers the rounding of the times on records and on files.
	clockSlack = 20 * time.Millisecond
	// reportDelay is how far the daemon's word on a thread may lag behind its rollout.
	reportDelay = 2 * time.Second
	// logInterval is the least time between two looks in Codex's log for one turn.
	logInterval = time.Second
)

// owner is what has been learnt of whether a thread's holder started its unfinished turn.
type owner struct {
	turn      rollout.TurnOutline
	holder    live.Holder
	evidence  live.Evidence
	checkedAt time.Time // in the log
}

// turnIsRunning tells a turn that a thread's holder is running from one that a killed Codex left
// unfinished. It goes by the daemon's word, then by a change of holder, then by Codex's
// log, and last by the lock file's time. In doubt it says yes, since a terminal that
// seems idle may be ended.
func (s *Snapshot) turnIsRunning(ctx context.Context, holder live.Holder, threadID string, tail rollout.Tail) bool {
	t := s.tracker
	t.mu.Lock()
	reported := t.inDaemon[threadID]
	known := t.owners[threadID]
	t.mu.Unlock()
	if reported.Status == daemon.Active {
		return true
	}
	reportedIdle := reported.Status == daemon.Idle || reported.Status == daemon.Failed
	// The daemon says that a turn has ended a moment before the rollout does.
	settled := time.Since(reported.changedAt) > reportDelay && time.Since(tail.WrittenAt).Abs() > reportDelay
	if reportedIdle && settled {
		return false
	}

	if known.turn != tail.TurnOutline {
		known = owner{turn: tail.TurnOutline, holder: holder}
	}
	if known.holder.PID != holder.PID && min(known.holder.PID, holder.PID) > 0 {
		return false // no turn moves to another process
	}
	if !known.holder.Since.Equal(holder.Since) {
		known = owner{turn: tail.TurnOutline, holder: holder}
	}
	// A lock from the future shows that the clock was set back, which the times
	// will no longer show once it has caught up.
	if known.evidence == live.NoEvidence && time.Until(holder.Since) > clockSlack {
		known.evidence = live.HoldersTurn
	}
	predates := predatesHolder(tail, holder)
	// Where the system does not name holders, another may have taken this one's place unseen.
	undecided := known.evidence == live.NoEvidence || holder.PID == 0
	doubtful := predates || time.Since(tail.WrittenAt).Abs() > logInterval
	if undecided && doubtful && time.Since(known.checkedAt) > logInterval {
		known.evidence = cmp.Or(t.checkLog(ctx, threadID, tail, holder), known.evidence)
		known.checkedAt = time.Now()
	}
	if !tail.StartedAt.After(s.takenAt) || predates { // or else the holder may be from before the turn
		remember(t, t.owners, threadID, known)
	}
	if known.evidence == live.NoEvidence {
		return !predates
	}
	return known.evidence == live.HoldersTurn
}

// predatesHolder reports whether a turn has written nothing since its thread was opened.
func predatesHolder(tail rollout.Tail, holder live.Holder) bool {
	return tail.WrittenAt.Add(clockSlack).Before(holder.Since) && !tail.ModifiedAt.After(holder.Since)
}

func (t *Tracker) checkLog(ctx context.Context, threadID string, tail rollout.Tail, holder live.Holder) live.Evidence {
	config, err := t.home.Config()
	if err != nil {
		return live.NoEvidence
	}
	return live.CheckLog(ctx, t.proc, config.DatabaseDir, live.Turn{ThreadID: threadID, ID: tail.TurnID, StartedAt: tail.StartedAt, WrittenAt: tail.WrittenAt}, holder)
}
