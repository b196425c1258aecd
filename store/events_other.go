//go:build !linux

package store

// folderEvents is only for Linux. On macOS a watch costs a descriptor for each file in its
// folder, and on Windows it keeps the folder from being moved.
type folderEvents struct{}

func openFolderEvents() *folderEvents { return nil }

func (*folderEvents) watch(string) bool { return false }
func (*folderEvents) take() bool        { return true }
func (*folderEvents) close()            {}
