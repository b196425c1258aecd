package live

import (
	"fmt"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

// FuzzParseLocks checks that a lock is read exactly, whatever lines are around it.
func FuzzParseLocks(f *testing.F) {
	f.Add("1: POSIX  ADVISORY  READ 7 08:01:12 128 128\n2: -> FLOCK  ADVISORY  WRITE 9 08:01:5 0 EOF", 42, uint32(259), uint32(3), uint64(5))
	f.Add("3: FLOCK  ADVISORY  WRITE", -1, uint32(0), uint32(1<<19), uint64(1<<63))
	f.Fuzz(func(t *testing.T, others string, pid int, major, minor uint32, inode uint64) {
		table := fmt.Sprintf("%s\n9: FLOCK  ADVISORY  WRITE %d %02x:%02x:%d 0 EOF\n%[1]s", others, pid, major, minor, inode)
		if locks := parseLocks(table); !slices.Contains(locks[inode], flock{pid, unix.Mkdev(major, minor)}) {
			t.Errorf("%q was read as %v", table, locks)
		}
	})
}
