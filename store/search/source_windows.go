package search

import (
	"io/fs"
	"syscall"
)

// fileID tells a file from one that has taken its place. A stat does not give the file's
// number here, and opening every rollout would take longer than the search.
func fileID(info fs.FileInfo) uint64 {
	return uint64(info.Sys().(*syscall.Win32FileAttributeData).CreationTime.Nanoseconds())
}
