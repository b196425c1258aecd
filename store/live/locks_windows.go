package live

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/windows"
)

// lockTable asks about each file by reading it, which an exclusive lock forbids.
type lockTable struct{ proc fs.FS }

func (lockTable) holder(path string, _ fs.FileInfo) (pid int, held bool) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return 0, false
	}
	// Sharing everything leaves Codex free to lock and remove the file meanwhile.
	const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	file, err := windows.CreateFile(name, windows.GENERIC_READ, share, nil, windows.OPEN_EXISTING, 0, 0)
	if err != nil {
		return 0, false
	}
	defer windows.CloseHandle(file)
	var read uint32
	err = windows.ReadFile(file, make([]byte, 1), &read, nil)
	return 0, errors.Is(err, windows.ERROR_LOCK_VIOLATION)
}

// FindWriters finds none, since Windows has no cheap list of others' handles.
func FindWriters(fs.FS, string, *Locks) map[string]Holder { return nil }
