package store

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"codex-node/store/stamp"
)

// finder tells which rollouts exist inside the home. It looks at each folder
// once, so it serves one request.
type finder struct {
	home    *Home
	folders map[string]folderState
}

type folderState struct {
	exists bool
	// changedAt is the time in nanoseconds, or zero if a change might not move it.
	changedAt int64
}

func (h *Home) newFinder() finder { return finder{h, map[string]folderState{}} }

// has reports whether a rollout exists, plain or compressed.
func (f finder) has(file string) bool {
	info, _ := f.find(file)
	return info != nil
}

// stillHas is has, but takes the last look at a file as true if its folder has
// not changed since. That spares a page most of its system calls.
func (f finder) stillHas(file string) bool {
	changedAt := f.folderOf(file).changedAt
	if last, ok := f.home.sightings.get(file); ok && last.folderChangedAt == changedAt {
		return last.present
	}
	info, linked := f.find(file)
	if !linked && changedAt != 0 {
		f.home.sightings.put(file, sighting{changedAt, info != nil})
	}
	return info != nil
}

type sighting struct {
	folderChangedAt int64
	present         bool
}

// find returns nil unless a rollout is a plain file among the home's rollouts.
func (f finder) find(file string) (_ fs.FileInfo, linked bool) {
	// Codex makes one form before it removes the other, in either direction,
	// so a change between two looks cannot fool three.
	for _, suffix := range [...]string{"", compressedSuffix, ""} {
		switch info, linked := f.stat(file + suffix); {
		case info != nil && info.Mode().IsRegular():
			return info, linked
		case info != nil || linked:
			return nil, linked
		}
	}
	return nil, false
}

// stat returns nil for a file that is missing, or that a link puts elsewhere.
// The top folders alone may be links to anywhere.
func (f finder) stat(file string) (_ fs.FileInfo, linked bool) {
	top := !strings.Contains(file, "/")
	if !top && !f.folderOf(file).exists {
		return nil, false
	}
	info, err := os.Lstat(f.home.path(file))
	if err != nil {
		return nil, false
	}
	if info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) == 0 {
		return info, false
	}
	if info, err = os.Stat(f.home.path(file)); err != nil || !top && !f.leadsInside(file) {
		return nil, true
	}
	return info, true
}

func (f finder) folderOf(file string) folderState {
	folder := file[:max(strings.LastIndexByte(file, '/'), 0)]
	state, known := f.folders[folder]
	if known {
		return state
	}
	if info, _ := f.stat(folder); info != nil {
		state.exists = true
		// File systems that count whole seconds, such as FAT, may not keep a folder's time.
		if at := info.ModTime().UnixNano(); at%int64(time.Second) != 0 && stamp.From(info).Settled() {
			state.changedAt = at
		}
	}
	f.folders[folder] = state
	return state
}

// leadsInside reports whether a link ends among the home's rollouts.
func (f finder) leadsInside(link string) bool {
	target, err := filepath.EvalSymlinks(f.home.path(link))
	if err != nil {
		return false
	}
	for _, top := range [...]string{sessionsDir, archiveDir} {
		root, err := filepath.EvalSymlinks(f.home.path(top))
		if err == nil && strings.HasPrefix(target, root+string(filepath.Separator)) {
			return true
		}
	}
	return false
}
