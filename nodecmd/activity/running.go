package activity

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"codex-node/store"
	"codex-node/store/rawjson"
	"codex-node/store/rollout"
)

// maxAgentDepth is how many parents are followed up from a sub-agent: more than Codex allows.
const maxAgentDepth = 16

// runningTurn is a turn that runs in any thread, listed or not.
type runningTurn struct {
	threadID  string
	holderPID int
	tail      rollout.Tail
	// ancestors holds a sub-agent's parent, that one's parent, and so on.
	ancestors []string
}

// runningTurns returns the turn under each held lock, oldest thread first. A sub-agent
// has a lock and a rollout of its own, but is not in the list.
func (s *Snapshot) runningTurns(ctx context.Context) []runningTurn {
	if s.running != nil {
		return s.running
	}
	s.running = []runningTurn{}
	for id, holder := range s.loadLocks().All() {
		file := s.tracker.rolloutOf(ctx, id)
		if file == "" {
			continue
		}
		tail, err := s.tracker.tail(ctx, file)
		if err == nil && tail.Unfinished() && s.turnIsRunning(ctx, holder, id, tail) {
			s.running = append(s.running, runningTurn{id, holder.PID, tail, s.tracker.ancestors(ctx, file)})
		}
	}
	sortTurns(s.running)
	return s.running
}

func sortTurns(turns []runningTurn) {
	slices.SortFunc(turns, func(a, b runningTurn) int { return cmp.Compare(a.threadID, b.threadID) })
}

// rolloutOf returns the newest rollout of any thread, or "" if it has none yet.
func (t *Tracker) rolloutOf(ctx context.Context, threadID string) string {
	if file := t.findRollout(threadID); file != "" {
		return file
	}
	// A thread without a first message is young, and asking the list for it costs a search.
	if made, ok := madeAt(threadID); ok && time.Since(made).Abs() < 24*time.Hour {
		return ""
	}
	if thread, err := t.list.Thread(ctx, threadID); err == nil {
		return thread.File
	}
	return ""
}

// RunningSubAgents returns the ids of a thread's sub-agents, at any depth, in which a turn runs.
func (s *Snapshot) RunningSubAgents(ctx context.Context, threadID string) (ids []string) {
	for _, turn := range s.subAgentTurns(ctx, threadID) {
		ids = append(ids, turn.threadID)
	}
	return ids
}

func (s *Snapshot) subAgentTurns(ctx context.Context, threadID string) (turns []runningTurn) {
	for _, turn := range s.runningTurns(ctx) {
		if slices.Contains(turn.ancestors, threadID) {
			turns = append(turns, turn)
		}
	}
	return turns
}

// findRollout returns a thread's newest rollout, or "" if it has none yet. Codex files it
// under the day on which it made the thread's id, so only the days around that are searched.
func (t *Tracker) findRollout(threadID string) string {
	tops := []string{store.SessionsDir}
	if made, ok := madeAt(threadID); ok {
		tops = foldersAround(made)
	}
	for _, top := range tops {
		for folder := range t.home.Folders(top) {
			for _, name := range slices.Backward(folder.Rollouts) {
				if !strings.Contains(name, threadID) {
					continue
				}
				if id, _, _ := store.ParseRolloutName(name); id == threadID {
					return folder.Name + "/" + store.PlainName(name)
				}
			}
		}
	}
	return ""
}

// foldersAround returns the folders of the days that it is at a time, in some time zone.
// Codex names them by its own, which need not be a service's.
func foldersAround(at time.Time) (folders []string) {
	for _, days := range []int{1, 0, -1} {
		folders = append(folders, store.SessionsDir+at.UTC().AddDate(0, 0, days).Format("/2006/01/02"))
	}
	return folders
}

// madeAt returns the time inside the id of a thread or a turn, if it has one.
func madeAt(id string) (time.Time, bool) {
	parsed, err := uuid.Parse(id)
	if err != nil || parsed.Version() != 7 {
		return time.Time{}, false
	}
	return time.Unix(parsed.Time().UnixTime()), true
}

// ancestors is empty unless the rollout is a sub-agent's.
func (t *Tracker) ancestors(ctx context.Context, file string) (ids []string) {
	for file != "" && len(ids) < maxAgentDepth {
		parent := t.parent(ctx, file)
		if parent == "" {
			break
		}
		ids = append(ids, parent)
		file = t.findRollout(parent)
	}
	return ids
}

func (t *Tracker) parent(ctx context.Context, file string) string {
	t.mu.Lock()
	parent, known := t.subAgents[file]
	t.mu.Unlock()
	if known {
		return parent
	}
	header, err := rollout.ReadHeader(ctx, t.home.Path(file))
	if err != nil {
		return ""
	}
	parent = rawjson.Value(header.Source).Get("subagent").Get("thread_spawn").Get("parent_thread_id").Text()
	remember(t, t.subAgents, file, parent)
	return parent
}
