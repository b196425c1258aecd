// Package stamp tells from a stat whether a file or folder may have changed.
package stamp

import (
	"errors"
	"io/fs"
	"os"
	"time"
)

// A change within one tick of the file system's clock leaves the modification
// time alone. A time in whole seconds is taken to come from a coarse clock, and
// the coarsest, FAT's, moves two seconds at a time.
const (
	fineTick   = 20 * time.Millisecond
	coarseTick = 2 * time.Second
)

// Stamp is what a stat showed. The zero Stamp is outdated by any other.
type Stamp struct {
	err           error
	exists        bool
	settled       bool
	size, modTime int64       // the time is in nanoseconds
	identity      fs.FileInfo // nil once dropped
}

// Of stamps a path. Take the stamp before reading what it stands for.
func Of(path string) Stamp {
	info, err := os.Stat(path)
	if err != nil {
		// A file that is not there is a fact. Any other fault says nothing, and must not be remembered.
		return Stamp{err: err, settled: errors.Is(err, fs.ErrNotExist)}
	}
	return From(info)
}

// From stamps a file by a stat that was made just now.
func From(info fs.FileInfo) Stamp {
	os.SameFile(info, info) // Windows looks up a file's identity on first use, by its path
	tick := fineTick
	if info.ModTime().Nanosecond() == 0 {
		tick = coarseTick
	}
	return Stamp{
		exists: true, settled: time.Since(info.ModTime()).Abs() > tick,
		size: info.Size(), modTime: info.ModTime().UnixNano(), identity: info,
	}
}

// Light returns a stamp that takes a fraction of the memory. It misses a file
// being replaced by another of the same size and time.
func (s Stamp) Light() Stamp {
	s.identity = nil
	return s
}

// Err is the reason why the stat failed, or nil.
func (s Stamp) Err() error { return s.err }

// Size is in bytes, and zero when the stat failed.
func (s Stamp) Size() int64 { return s.size }

// ModTime is in Unix nanoseconds, and zero when the stat failed.
func (s Stamp) ModTime() int64 { return s.modTime }

// Coarse reports whether the time is in whole seconds, as on FAT.
func (s Stamp) Coarse() bool { return s.modTime%int64(time.Second) == 0 }

// Holds reports whether what was read under s is certainly still true, given a
// new stamp of the same path.
func (s Stamp) Holds(now Stamp) bool { return s.settled && s.Equal(now) }

// Equal reports whether no change is visible between two stamps.
func (s Stamp) Equal(now Stamp) bool {
	if s.exists != now.exists || s.size != now.size || s.modTime != now.modTime {
		return false
	}
	return s.identity == nil || s.SameFile(now)
}

// SameFile reports whether both stamps are of one existing file, changed or not.
func (s Stamp) SameFile(now Stamp) bool { return os.SameFile(s.identity, now.identity) }
