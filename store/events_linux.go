package store

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"
)

const zfsMagic = 0x2fc12fc1

// localFileSystems are those on which every change gives an event. On others, such as
// NFS, another machine can make one unseen.
var localFileSystems = []uint32{
	unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
	unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsMagic,
}

// folderEvents tells whether the entries of any watched folder have changed. The kernel
// queues an event before the call that causes it returns, so reading the queue is as
// exact as a stat. fsnotify would deliver the event some time later.
type folderEvents struct {
	fd int
	// newest is the highest number that the kernel has given to a watch. They only rise.
	newest int
}

// openFolderEvents returns nil if the user has used up the system's allowance.
func openFolderEvents() *folderEvents {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	return &folderEvents{fd: fd}
}

// watch watches a folder if it can, and reports whether it did so already.
func (e *folderEvents) watch(path string) (already bool) {
	const changes = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_ATTRIB | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF
	var system unix.Statfs_t
	if unix.Statfs(path, &system) != nil || !slices.Contains(localFileSystems, uint32(system.Type)) {
		return false
	}
	number, err := unix.InotifyAddWatch(e.fd, path, changes)
	if err != nil {
		return false
	}
	already = number <= e.newest
	e.newest = max(e.newest, number)
	return already
}

// take empties the queue, and reports whether anything may have changed.
func (e *folderEvents) take() (changed bool) {
	var events [4096]byte
	for {
		_, err := unix.Read(e.fd, events[:])
		if err != nil {
			return changed || !errors.Is(err, unix.EAGAIN)
		}
		changed = true
	}
}

func (e *folderEvents) close() { _ = unix.Close(e.fd) } // nothing was written through it
