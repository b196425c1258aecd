package store

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"codex-node/store/rollout"
	"codex-node/store/sqlite"
)

// link is one rollout's share of a paginated history. A fork or a revert copies
// nothing: it starts a file that names the one it continues.
type link struct {
	rolloutID string
	file      string // "" when the file is lost
	// The records from lower up to, and not including, upper count.
	lower, upper int64
}

// lineage returns the rollouts that make up a history, from file back to the
// first. It ends early at one that is lost or has no header, and at a cycle.
func (l *List) lineage(ctx context.Context, file string, header rollout.Header) ([]link, error) {
	_, id, _ := parseRolloutName(path.Base(file))
	links := []link{{rolloutID: id, file: file, upper: math.MaxInt64}}
	for base := header.Base; base != nil; base = header.Base {
		last := &links[len(links)-1]
		last.lower = base.EndOrdinal + 1
		if slices.ContainsFunc(links, func(seen link) bool { return seen.rolloutID == base.RolloutID }) {
			break
		}
		next := link{rolloutID: base.RolloutID, upper: min(base.EndOrdinal, last.upper)}
		header = rollout.Header{}
		if next.file = l.findRollout(ctx, base.RolloutID, last.file); next.file != "" {
			var err error
			if header, err = rollout.ReadHeader(ctx, l.home.path(next.file)); err != nil && !errors.Is(err, rollout.ErrNoHeader) {
				return nil, err
			}
		}
		links = append(links, next)
	}
	return links, ctx.Err()
}

// findRollout returns the file with that rollout id, or "". The file that
// continues it is a hint: a revert leaves both in one folder.
func (l *List) findRollout(ctx context.Context, rolloutID, descendant string) string {
	if file, ok := l.home.ancestors.get(rolloutID); ok && l.files.has(file) {
		return file
	}
	file := l.searchRollout(ctx, rolloutID, descendant)
	if file != "" {
		l.home.ancestors.put(rolloutID, file)
	}
	return file
}

func (l *List) searchRollout(ctx context.Context, rolloutID, descendant string) (found string) {
	matches := func(file string) bool {
		_, id, ok := parseRolloutName(path.Base(file))
		if file = strings.TrimSuffix(file, compressedSuffix); ok && id == rolloutID && l.files.has(file) {
			found = file
		}
		return found != ""
	}
	if l.state.Ready { // a fault here only loses a shortcut
		_ = l.home.state.Query(ctx, func(r sqlite.Row) { matches(rebase(r.Text(0))) },
			"SELECT rollout_path FROM threads WHERE id = ?", rolloutID)
	}
	// The likely folders come first. All come twice, so that a file which is
	// moving into the archive or out of it is not missed.
	for _, top := range [...]string{path.Dir(descendant), dayFolder(rolloutID), archiveDir, sessionsDir, archiveDir, sessionsDir} {
		if found != "" {
			break
		}
		_ = fs.WalkDir(os.DirFS(l.home.dir), top, func(file string, _ fs.DirEntry, _ error) error {
			if ctx.Err() != nil || strings.Contains(file, rolloutID) && matches(file) {
				return fs.SkipAll
			}
			return nil
		})
	}
	return found
}

// dayFolder returns where Codex puts a new thread, going by the time in its id.
func dayFolder(id string) string {
	parsed, _ := uuid.Parse(id) // a wrong guess costs one look
	return sessionsDir + time.Unix(parsed.Time().UnixTime()).Format("/2006/01/02")
}
