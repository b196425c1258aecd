package store

import (
	"context"
	"errors"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"codex-node/store/rollout"
)

// Link is one rollout's share of a paginated history. A fork or a revert copies
// nothing: it starts a file that names the one it continues.
type Link struct {
	RolloutID string
	// File is "" when the rollout is lost.
	File string
	// Upper is the first ordinal that does not count.
	Upper int64
}

// Lineage returns the rollouts that make up a history, from file back to the
// first. It ends early at one that is lost or has no header, and at a cycle.
func (h *Home) Lineage(ctx context.Context, file string, header rollout.Header) ([]Link, error) {
	_, id, _ := ParseRolloutName(file)
	links := []Link{{RolloutID: id, File: file, Upper: math.MaxInt64}}
	for header.Base != nil {
		base := header.Base
		last := links[len(links)-1]
		if slices.ContainsFunc(links, func(seen Link) bool { return seen.RolloutID == base.RolloutID }) {
			break
		}
		next := Link{RolloutID: base.RolloutID, Upper: min(base.EndOrdinal, last.Upper)}
		next.File = h.findRollout(ctx, base.RolloutID, last.File)
		links = append(links, next)
		if next.File == "" {
			break
		}
		var err error
		header, err = rollout.ReadHeader(ctx, h.Path(next.File))
		if err != nil && !errors.Is(err, rollout.ErrNoHeader) {
			return nil, err
		}
	}
	return links, ctx.Err()
}

// maxSearches bounds the search for a rollout in a home that never stops changing.
const maxSearches = 32

// findRollout returns the file with that rollout id, or "". A search can miss a file
// that is moving into the archive or out of it, so the file is taken as lost only
// when no folder has changed from one search to the next.
func (h *Home) findRollout(ctx context.Context, rolloutID, descendant string) string {
	if !IsUUID(rolloutID) {
		return ""
	}
	var before []*Folder
	for range maxSearches {
		file, searched := h.searchRollout(rolloutID, descendant)
		if file != "" || slices.Equal(searched, before) || ctx.Err() != nil {
			return file
		}
		before = searched
	}
	return ""
}

// searchRollout also returns the folders in which it did not find the file. The file
// that continues it is a hint: a revert leaves both in one folder.
func (h *Home) searchRollout(rolloutID, descendant string) (file string, searched []*Folder) {
	ending := rolloutID + rolloutSuffix
	for _, top := range [...]string{path.Dir(descendant), dayFolder(rolloutID), ArchiveDir, SessionsDir} {
		for folder := range h.Folders(top) {
			searched = append(searched, folder)
			at := slices.IndexFunc(folder.Rollouts, func(name string) bool { return strings.HasSuffix(PlainName(name), ending) })
			if at < 0 {
				continue
			}
			file := folder.Name + "/" + PlainName(folder.Rollouts[at])
			if found, _ := h.NewFinder().HasRollout(file); found {
				return file, nil
			}
		}
	}
	return "", searched
}

// dayFolder returns where Codex puts a new thread, going by the time in its id.
func dayFolder(id string) string {
	parsed, _ := uuid.Parse(id) // a wrong guess costs one look
	return SessionsDir + time.Unix(parsed.Time().UnixTime()).Format("/2006/01/02")
}
