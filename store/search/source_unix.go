//go:build unix

package search

import (
	"io/fs"
	"syscall"
)

// fileID tells a file from one that has taken its place.
func fileID(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }
