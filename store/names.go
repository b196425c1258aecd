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

// Rebase turns a stored path, which is absolute and may come from another
// machine, into a file's name inside the home: with slashes, and without the
// suffix of compression. It returns "" for a path that leads elsewhere.
func Rebase(stored string) string {
	stored = strings.ReplaceAll(stored, `\`, "/")
	file := path.Clean(PlainName(fromLastTopFolder(stored)))
	top, _, _ := strings.Cut(file, "/")
	amongRollouts := top == SessionsDir || top == ArchiveDir
	if !amongRollouts || !filepath.IsLocal(file) {
		return ""
	}
	return file
}

// fromLastTopFolder returns a path from its last folder of rollouts on, or else all of it.
func fromLastTopFolder(stored string) string {
	for end := len(stored); end > 0; {
		end = strings.LastIndexByte(stored[:end], '/')
		rest := stored[end+1:]
		if strings.HasPrefix(rest, SessionsDir+"/") || strings.HasPrefix(rest, ArchiveDir+"/") {
			return rest
		}
	}
	return stored
}

// PlainName returns the name that a rollout has when it is not compressed.
func PlainName(file string) string { return strings.TrimSuffix(file, compressedSuffix) }

// ParseRolloutName takes apart rollout-<time>-<thread id>[_<rollout id>].jsonl, the
// last element of file. Both ids are the same until a revert starts a further file.
func ParseRolloutName(file string) (threadID, rolloutID string, ok bool) {
	stem, ok := strings.CutSuffix(PlainName(path.Base(file)), rolloutSuffix)
	if !ok || !strings.HasPrefix(stem, rolloutPrefix) {
		return "", "", false
	}
	first, _, _ := strings.Cut(stem, "_")
	if len(first) < uuidLength {
		return "", "", false
	}
	threadID = first[len(first)-uuidLength:]
	rolloutID = stem[len(stem)-uuidLength:]
	return threadID, rolloutID, IsUUID(threadID) && IsUUID(rolloutID)
}

// IsUUID reports whether id is a UUID in its usual spelling, with four dashes.
func IsUUID(id string) bool { return len(id) == uuidLength && uuid.Validate(id) == nil }
