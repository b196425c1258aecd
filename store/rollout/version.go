package rollout

import (
	"hash/maphash"
	"io/fs"
	"os"

	"codex-node/store/rollout/internal/lines"
)

// markSize is how many bytes at each end of a file stand for its content. Codex
// replaces a file to rewrite it; the marks catch tools that copy over one in place.
const markSize = 2 << 10

var seed = maphash.MakeSeed()

// A version identifies the content that a file had at one time.
type version struct {
	info fs.FileInfo
	mark uint64
}

// A change is what has happened to a file since a version of it.
type change int

const (
	same change = iota
	grown
	replaced
)

func versionOf(file *lines.File) version {
	return version{info: file.Info, mark: markOf(file, file.Info.Size())}
}

// markOf hashes both ends of the file's first size bytes.
func markOf(file *lines.File, size int64) uint64 {
	var ends [2 * markSize]byte
	length := min(size, markSize)
	// What cannot be read stays zero, and so counts as a change.
	_, _ = file.ReadAt(ends[:length], 0)
	_, _ = file.ReadAt(ends[markSize:][:length], size-length)
	return maphash.Bytes(seed, ends[:])
}

func (v version) compare(file *lines.File) change {
	switch now := file.Info; {
	case v.info == nil || !os.SameFile(v.info, now) || now.Size() < v.info.Size() || markOf(file, v.info.Size()) != v.mark:
		return replaced
	case now.Size() == v.info.Size() && now.ModTime().Equal(v.info.ModTime()):
		return same
	case now.Size() == v.info.Size() || file.Compressed:
		return replaced
	default:
		return grown
	}
}
