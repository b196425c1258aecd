package threads

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"codex-node/store"
	"codex-node/store/stamp"
)

const (
	// A scan's budget counts each name that is looked up as one, and this for
	// each rollout that is opened.
	describeCost = 4
	// A compressed rollout must be unpacked to its end to be dated, so it also counts
	// one for every so many of its bytes.
	compressedBytesPerCost = 4 << 10
	// namesPerQuery bounds how long a scan keeps the database from other requests.
	namesPerQuery = 256
)

var errBudgetSpent = errors.New("the scan has more to do")

// scanner walks the sessions folder, newest first, for rollouts without a row or
// with a blank one. It looks again only at folders and files that have changed.
type scanner struct {
	folders map[string]*scannedFolder // by name
	count   rowCount
	found   rowlessThreads
	changed bool // since found was made
	// watch is nil except in a service.
	watch *store.SessionsWatch
}

type scannedFolder struct {
	// checked is the listing whose names were looked up, or nil if that is due.
	checked *store.Folder
	files   []*rowlessFile // newest first
}

type rowlessFile struct {
	name   string // inside the home, as on disk
	stamp  stamp.Stamp
	thread *Thread // nil when it is of a hidden kind, has a blank row, or has not been read
	// hasBlankRow says that of the file only a title is wanted, which is blankTitle.
	hasBlankRow bool
	blankTitle  string
}

// scope says how much a scan is to do.
type scope struct {
	budget int
	// id, unless empty, leaves alone the files that do not have it in their names.
	id string
}

// scan returns errBudgetSpent if there was more new work than the budget allows.
// The next scan then goes on from there.
func (s *scanner) scan(ctx context.Context, v *view, scope scope) error {
	budget := scope.budget
	if err := s.noteRows(ctx, v); err != nil {
		return err
	}
	if len(s.folders) == 0 && budget == noBudget {
		if err := v.readPreviewed(ctx); err != nil {
			return err
		}
	}
	seen := make(map[string]*scannedFolder, len(s.folders))
	for listing := range s.listings(v.list.home) {
		folder := s.folder(listing.Name)
		seen[listing.Name] = folder
		if folder.checked != listing {
			if budget <= 0 {
				return errBudgetSpent
			}
			budget -= len(listing.Rollouts)
			if err := s.checkFolder(ctx, v, folder, listing); err != nil {
				return err
			}
		}
		for _, file := range folder.files {
			if !strings.Contains(file.name, scope.id) {
				continue
			}
			now := stamp.Of(v.list.home.Path(file.name))
			if file.stamp.Holds(now) {
				continue
			}
			if budget <= 0 {
				return errBudgetSpent
			}
			budget -= describeCost
			if store.PlainName(file.name) != file.name {
				budget -= int(now.Size() / compressedBytesPerCost)
			}
			if file.hasBlankRow && file.stamp.ModTime() != 0 {
				folder.checked = nil // what was added to the file has probably given the row a preview
			}
			s.readFile(ctx, v, file, now)
			if ctx.Err() != nil {
				return ctx.Err()
			}
		}
	}
	for name, folder := range s.folders {
		if seen[name] == nil && len(folder.files) > 0 {
			s.changed = true
		}
	}
	s.folders = seen
	return nil
}

func (s *scanner) listings(home *store.Home) iter.Seq[*store.Folder] {
	if s.watch == nil {
		return home.Folders(store.SessionsDir)
	}
	return s.watch.Folders()
}

func (s *scanner) folder(name string) *scannedFolder {
	if s.folders == nil {
		s.folders = map[string]*scannedFolder{}
	}
	if s.folders[name] == nil {
		s.folders[name] = &scannedFolder{}
	}
	return s.folders[name]
}

// noteRows marks the folders in which a rollout may have lost its row, or gained
// one. Neither changes the folder itself.
func (s *scanner) noteRows(ctx context.Context, v *view) error {
	count, lost, err := v.countRows(ctx, s.count)
	if err != nil {
		return err
	}
	gained := count.rows > s.count.rows
	s.count = count
	for _, folder := range s.folders {
		mayHaveGained := gained && len(folder.files) > 0
		if lost || mayHaveGained {
			folder.checked = nil
		}
	}
	return nil
}

// checkFolder finds which of a folder's rollouts have no row, or a blank one.
func (s *scanner) checkFolder(ctx context.Context, v *view, folder *scannedFolder, listing *store.Folder) error {
	known := map[string]*rowlessFile{}
	for _, file := range folder.files {
		known[file.name] = file
	}
	var files []*rowlessFile
	for names := range slices.Chunk(listing.Rollouts, namesPerQuery) {
		ids := make([]string, len(names))
		for i, name := range names {
			ids[i], _, _ = store.ParseRolloutName(name)
		}
		unlisted, err := v.unlisted(ctx, ids)
		if err != nil {
			return err
		}
		for i, name := range names {
			hasBlankRow, isUnlisted := unlisted[ids[i]]
			if !isUnlisted {
				continue
			}
			name = listing.Name + "/" + name
			file := known[name]
			if file == nil || file.hasBlankRow != hasBlankRow {
				file = &rowlessFile{name: name, hasBlankRow: hasBlankRow}
			}
			files = append(files, file)
		}
	}
	slices.Reverse(files)
	if !slices.Equal(files, folder.files) {
		s.changed = true
	}
	folder.checked, folder.files = listing, files
	return nil
}

// readFile leaves what was known of a file that cannot be read, and its old stamp,
// so that the next scan tries again.
func (s *scanner) readFile(ctx context.Context, v *view, file *rowlessFile, now stamp.Stamp) {
	if file.hasBlankRow {
		if title, err := v.blankRowTitle(ctx, store.PlainName(file.name)); err == nil {
			s.changed = s.changed || title != file.blankTitle
			file.stamp, file.blankTitle = now.Light(), title
		}
		return
	}
	thread, err := v.describe(ctx, store.PlainName(file.name), now)
	if err != nil {
		return
	}
	if thread != nil || file.thread != nil {
		s.changed = true
	}
	file.stamp, file.thread = now.Light(), thread
}

// threads returns the threads that the files found so far make up.
func (s *scanner) threads() rowlessThreads {
	if !s.changed {
		return s.found
	}
	var described []*Thread
	blankTitles := map[string]string{}
	for _, folder := range s.folders {
		for _, file := range folder.files {
			if file.thread != nil {
				described = append(described, file.thread)
			}
			if file.blankTitle != "" {
				blankTitles[store.PlainName(file.name)] = file.blankTitle
			}
		}
	}
	s.found = rowlessThreads{version: s.found.version + 1, threads: joinReverts(described), blankTitles: blankTitles}
	s.changed = false
	return s.found
}

// untitled returns the files from which no thread was made.
func (s *scanner) untitled() (files []string) {
	for _, folder := range s.folders {
		for _, file := range folder.files {
			hasTitle := file.thread != nil && file.thread.Title != ""
			if !hasTitle && file.blankTitle == "" {
				files = append(files, store.PlainName(file.name))
			}
		}
	}
	return files
}

// joinReverts makes one thread of all the rollouts that share its id, and returns
// those that have a first message, in list order. The latest rollout counts, but
// a revert of every turn leaves the first message in an earlier one.
func joinReverts(described []*Thread) []*Thread {
	slices.SortFunc(described, func(a, b *Thread) int {
		if order := strings.Compare(a.ID, b.ID); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(revertID(a), revertID(b)), cmp.Compare(a.RecencyMs, b.RecencyMs), cmp.Compare(a.File, b.File))
	})
	threads := make([]*Thread, 0, len(described))
	for _, thread := range described {
		last := len(threads) - 1
		switch {
		case last >= 0 && threads[last].ID == thread.ID:
			latest := *thread
			latest.setTitle("", cmp.Or(thread.Title, threads[last].Title))
			threads[last] = &latest
		case thread.Title != "":
			threads = append(threads, thread)
		}
	}
	slices.SortFunc(threads, inListOrder)
	return threads
}

// revertID is "" for a thread's first rollout, and rises with each revert.
func revertID(t *Thread) string {
	threadID, rolloutID, _ := store.ParseRolloutName(t.File)
	if rolloutID == threadID {
		return ""
	}
	return rolloutID
}
