package rollout

import (
	"hash/maphash"

	"codex-node/store/rollout/internal/lines"
	"codex-node/store/stamp"
)

// checkedBytes is how much of each end of a file goes into its checksum.
const checkedBytes = 2 << 10

// A source is the state of the file that an index was made from. The stamp tells
// that the file has changed, and the checksum whether it has only grown: Codex
// itself replaces a file to rewrite it, but other tools copy over one in place.
type source struct {
	stamp    stamp.Stamp
	size     int64
	checksum uint64
}

func sourceOfFile(file *lines.File) source {
	size := file.Info.Size()
	return source{stamp: stamp.From(file.Info), size: size, checksum: checksumOfEnds(file, size)}
}

// isPrefixOf reports whether file is the same file, and still begins with that content.
func (s source) isPrefixOf(file *lines.File) bool {
	return s.stamp.SameFile(stamp.From(file.Info)) && s.size <= file.Info.Size() && s.checksum == checksumOfEnds(file, s.size)
}

// checksumOfEnds hashes both ends of the file's first size bytes.
func checksumOfEnds(file *lines.File, size int64) uint64 {
	var ends [2 * checkedBytes]byte
	length := min(size, checkedBytes)
	// What cannot be read stays zero, and so counts as a change.
	_, _ = file.ReadAt(ends[:length], 0)
	_, _ = file.ReadAt(ends[checkedBytes:][:length], size-length)
	return maphash.Bytes(hashSeed, ends[:])
}
