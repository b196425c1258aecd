package store

import (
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
	file := path.Clean(strings.TrimSuffix(stored[start+1:], compressedSuffix))
	if top, _, _ := strings.Cut(file, "/"); top != sessionsDir && top != archiveDir || !filepath.IsLocal(file) {
		return ""
	}
	return file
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
	return threadID, rolloutID, isUUID(threadID) && isUUID(rolloutID)
}

func isUUID(id string) bool { return len(id) == uuidLength && uuid.Validate(id) == nil }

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
