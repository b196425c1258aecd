package store

import (
	"iter"
	"slices"
)

// maxWatches is how many folders are watched at most: those of five years. The system
// has one allowance of watches for all of a user's programs.
const maxWatches = 2000

// SessionsWatch is [Home.Folders] of the sessions folder, for a service that asks
// before each list. A home gains a folder for each day of use, and a stat of each
// would be most of the list's work. So where the system can say that none has changed,
// they are not looked at. It is for one goroutine at a time.
type SessionsWatch struct {
	home   *Home
	events *folderEvents // nil where the system has none
	known  []*Folder     // nil unless each was watched before it was read
}

// WatchSessions does not read anything yet. The caller must call Close.
func (h *Home) WatchSessions() *SessionsWatch {
	return &SessionsWatch{home: h, events: openFolderEvents()}
}

// Close gives the watches back to the system.
func (w *SessionsWatch) Close() {
	if w.events != nil {
		w.events.close()
	}
}

// Folders yields the sessions folder and every folder below it, as they are now.
func (w *SessionsWatch) Folders() iter.Seq[*Folder] {
	if w.events == nil {
		return w.home.Folders(SessionsDir)
	}
	if w.isCurrent() {
		return slices.Values(w.known)
	}
	w.known = nil
	return w.readAndWatch
}

func (w *SessionsWatch) isCurrent() bool {
	if w.events.take() || w.known == nil {
		return false
	}
	// No event tells that the path now leads to another sessions folder.
	top, _ := w.home.folder(SessionsDir)
	return top == w.known[0]
}

func (w *SessionsWatch) readAndWatch(yield func(*Folder) bool) {
	var read []*Folder
	expected, allWatched := 1, true
	for folder := range w.home.Folders(SessionsDir) {
		read = append(read, folder)
		expected += len(folder.subfolders)
		if len(read) > maxWatches || !w.events.watch(w.home.Path(folder.Name)) {
			allWatched = false
		}
		if !yield(folder) {
			return
		}
	}
	// A folder that could not be read is missing from the count, and must be tried again.
	if allWatched && len(read) == expected {
		w.known = read
	}
}
