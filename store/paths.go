package store

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/google/uuid"
)

const (
	rolloutPrefix    = "rollout-"
	rolloutSuffix    = ".jsonl"
	compressedSuffix = ".zst"
	uuidLength       = 36
)

// rebase turns a stored path, which is absolute and may come from another
// machine, into a file's name inside the home: with slashes, and without the
// suffix of compression. It returns "" for a path that leads elsewhere.
func rebase(stored string) string {
	stored = strings.ReplaceAll(stored, `\`, "/")
	start := max(strings.LastIndex(stored, "/"+sessionsDir+"/"), strings.LastIndex(stored, "/"+archiveDir+"/"))
	file := path.Clean(stored[start+1:])
	if top, _, _ := strings.Cut(file, "/"); top != sessionsDir && top != archiveDir || !filepath.IsLocal(file) {
		return ""
	}
	return strings.TrimSuffix(file, compressedSuffix)
}

// parseRolloutName takes apart rollout-<time>-<thread id>[_<rollout id>].jsonl.
// Both ids are the same until a revert starts a further file.
func parseRolloutName(name string) (threadID, rolloutID string, ok bool) {
	stem, ok := strings.CutSuffix(strings.TrimSuffix(name, compressedSuffix), rolloutSuffix)
	if !ok || !strings.HasPrefix(stem, rolloutPrefix) {
		return "", "", false
	}
	first, _, _ := strings.Cut(stem, "_")
	if len(first) < uuidLength {
		return "", "", false
	}
	threadID, rolloutID = first[len(first)-uuidLength:], stem[len(stem)-uuidLength:]
	return threadID, rolloutID, uuid.Validate(threadID) == nil && uuid.Validate(rolloutID) == nil
}

// CleanCwd spells a working folder as Codex does in its list, and without the
// prefix that Windows has for long paths.
func CleanCwd(cwd string) string {
	if share, ok := strings.CutPrefix(cwd, `\\?\UNC\`); ok {
		cwd = `\\` + share
	}
	switch cwd = strings.TrimPrefix(cwd, `\\?\`); {
	case strings.HasPrefix(cwd, "/"):
		return path.Clean(cwd)
	case filepath.IsAbs(cwd):
		return filepath.Clean(cwd)
	}
	return cwd
}

// path returns where a file inside the home is.
func (h *Home) path(file string) string {
	return h.dir + string(filepath.Separator) + filepath.FromSlash(file)
}

// finder tells which rollouts exist. It checks each folder once, so it serves
// one request.
type finder struct {
	home    *Home
	folders map[string]bool
}

func (h *Home) newFinder() finder { return finder{h, map[string]bool{}} }

// has reports whether a rollout exists, plain or compressed.
func (f finder) has(file string) bool {
	// Codex makes one form before it removes the other, in either direction,
	// so a change between two looks cannot fool three.
	for _, suffix := range [...]string{"", compressedSuffix, ""} {
		if mode, ok := f.inside(file + suffix); ok {
			return mode.IsRegular()
		} else if mode != 0 {
			return false
		}
	}
	return false
}

// inside returns the type of a file, and whether it really lies in the home.
// The type is zero when there is no such file.
func (f finder) inside(file string) (fs.FileMode, bool) {
	slash := strings.LastIndexByte(file, '/')
	if slash < 0 {
		return fs.ModeDir, true // the top folders may be links to anywhere
	}
	if !f.hasFolder(file[:slash]) {
		return 0, false
	}
	info, err := os.Lstat(f.home.path(file))
	if err != nil {
		return 0, false
	}
	if kind := info.Mode().Type(); kind&(fs.ModeSymlink|fs.ModeIrregular) == 0 {
		return kind, true
	}
	if info, err = os.Stat(f.home.path(file)); err != nil || !f.leadsInside(file) {
		return fs.ModeSymlink, false
	}
	return info.Mode().Type() &^ fs.ModeIrregular, true
}

func (f finder) hasFolder(folder string) bool {
	ok, known := f.folders[folder]
	if !known {
		_, ok = f.inside(folder)
		f.folders[folder] = ok
	}
	return ok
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
