package search

import (
	"io/fs"
	"os"

	"codex-node/store"
)

// A source is the state of the rollouts that make up a thread. Unlike a stamp.Stamp, it
// can be saved, and compared by another process.
type source struct {
	// files is a hash of which files they are, and state of that with their sizes and times.
	files, state uint64
	// size is that of all together, and modTime the latest, in nanoseconds.
	size, modTime int64
}

// with returns the source that has one more file, which may be missing or "".
func (s source) with(home *store.Home, file string) source {
	s.files = hashString(s.files, file)
	var size, modTime int64
	if info := statRollout(home, file); info != nil {
		size, modTime = info.Size(), info.ModTime().UnixNano()
		s.files = hashNumber(hashString(s.files, info.Name()), fileID(info))
	}
	s.state = hashNumber(hashNumber(hashNumber(s.state, s.files), uint64(size)), uint64(modTime))
	s.size, s.modTime = s.size+size, max(s.modTime, modTime)
	return s
}

func (s source) withAll(home *store.Home, files []string) source {
	for _, file := range files {
		s = s.with(home, file)
	}
	return s
}

// newestSource returns the source of a thread's newest rollout, to which those that it continues are added.
func newestSource(home *store.Home, file string) source {
	return source{files: emptyHash, state: emptyHash}.with(home, file)
}

// continues reports whether the files are as they were, or have grown. Codex only appends
// to a rollout, and replaces it to do anything else.
func (s source) continues(earlier source) bool {
	hasGrown := s.files == earlier.files && s.size > earlier.size
	return hasGrown || s == earlier
}

func statRollout(home *store.Home, file string) fs.FileInfo {
	if file == "" {
		return nil
	}
	for _, name := range [...]string{file, file + ".zst"} {
		if info, err := os.Stat(home.Path(name)); err == nil {
			return info
		}
	}
	return nil
}
