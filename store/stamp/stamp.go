// Package stamp tells from a stat whether a file or folder may have changed.
package stamp

import (
	"io/fs"
	"os"
	"time"
)

// A change within one tick of the file system's clock leaves the modification
// time alone. Whole seconds betray a coarse clock, and FAT's counts in twos.
const (
	fineTick   = 20 * time.Millisecond
	coarseTick = 2 * time.Second
)

// Stamp is what a stat showed. The zero Stamp is outdated by any other.
type Stamp struct {
	info    fs.FileInfo // nil when the stat failed
	err     error
	settled bool
}

// Of stamps a path. Take the stamp before reading what it stands for.
func Of(path string) Stamp {
	info, err := os.Stat(path)
	if err != nil {
		return Stamp{err: err, settled: true}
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
	return Stamp{info: info, settled: time.Since(info.ModTime()).Abs() > tick}
}

// Err is the reason why the stat failed, or nil.
func (s Stamp) Err() error { return s.err }

// ModTime is zero when the stat failed.
func (s Stamp) ModTime() time.Time {
	if s.info == nil {
		return time.Time{}
	}
	return s.info.ModTime()
}

// Settled reports whether any later change will show in a new Stamp.
func (s Stamp) Settled() bool { return s.settled }

// Holds reports whether what was read under s is certainly still true, given a
// new stamp of the same path.
func (s Stamp) Holds(now Stamp) bool { return s.settled && s.Equal(now) }

// Equal reports whether no change is visible between two stamps.
func (s Stamp) Equal(now Stamp) bool {
	if s.info == nil || now.info == nil {
		return s.info == nil && now.info == nil
	}
	return s.SameFile(now) && s.info.Size() == now.info.Size() && s.info.ModTime().Equal(now.info.ModTime())
}

// SameFile reports whether both stamps are of one existing file, changed or not.
func (s Stamp) SameFile(now Stamp) bool { return os.SameFile(s.info, now.info) }
