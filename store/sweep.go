package store

import (
	"cmp"
	"context"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"unique"

	"codex-node/store/rollout"
	"codex-node/store/stamp"
)

// A sweep's work is counted and not timed, so that what a first list holds does
// not depend on the machine's load.
const (
	nameWork   = 1 // a name looked up, or a stat
	headerWork = 4 // the start of a rollout read
	// patience is the work that a list waits for: a few milliseconds of names,
	// or a home of 200 rollouts with no database.
	patience = 1024
	// namesPerLookup is how much of a folder is held at once.
	namesPerLookup = 256
	// maxDepth is the levels searched under sessions. Codex uses three.
	maxDepth = 8
	// maxSentinels is how many folders, and how many strays, each list checks.
	maxSentinels = 6
)

// sweeper walks the sessions folder, newest first. It remembers only folders
// and strays, and reads again only those whose stamp has changed.
type sweeper struct {
	strays  *strays
	root    *folder
	rows    int64 // in the database, at the last sweep
	changed bool  // since found was made
	found   findings

	// These belong to one sweep.
	list           *List
	enough         func()
	work, nextShow int
}

type folder struct {
	name    string // inside the home
	stamp   stamp.Stamp
	watched bool
	folders []*folder // newest first
	files   map[string]*strayFile
}

type strayFile struct {
	name   string // inside the home, as on disk
	stamp  stamp.Stamp
	thread *Thread // nil when of a hidden kind, or unreadable
}

// order rises with each revert of the thread.
func (f *strayFile) order() string {
	_, rolloutID, _ := strings.Cut(strings.TrimSuffix(path.Base(f.name), compressedSuffix), "_")
	return rolloutID
}

func newSweeper(s *strays) *sweeper {
	return &sweeper{strays: s, root: &folder{name: sessionsDir}}
}

// noteRows makes the next sweep read again the folders in which a file may
// have lost its row, or gained one.
func (w *sweeper) noteRows(rows int64, lost bool) {
	w.root.walk(func(f *folder) {
		if lost || rows != w.rows && len(f.files) > 0 {
			f.stamp = stamp.Stamp{}
		}
	})
	w.rows = rows
}

func (f *folder) walk(visit func(*folder)) {
	visit(f)
	for _, child := range f.folders {
		child.walk(visit)
	}
}

// sweep calls enough when it has done the work that a list waits for.
func (w *sweeper) sweep(ctx context.Context, l *List, enough func()) error {
	w.list, w.enough, w.work, w.nextShow = l, enough, 0, patience
	defer w.publish()
	return w.visit(ctx, w.root, 0)
}

// spend counts work, and shows the findings each time it has doubled.
func (w *sweeper) spend(ctx context.Context, work int) error {
	if w.work += work; w.work > w.nextShow {
		w.nextShow *= 2
		w.publish()
		w.enough()
	}
	return ctx.Err()
}

func (w *sweeper) visit(ctx context.Context, f *folder, depth int) error {
	where := w.list.home.path(f.name)
	now := stamp.Of(where)
	if !f.stamp.Holds(now) {
		if !f.watched || !f.stamp.SameFile(now) {
			f.watched = w.strays.watchFolder(where)
		}
		if err := w.readFolder(ctx, f, depth); err != nil {
			return err
		}
		f.stamp = now
	}
	if err := w.spend(ctx, nameWork); err != nil {
		return err
	}
	for _, child := range f.folders {
		if err := w.visit(ctx, child, depth+1); err != nil {
			return err
		}
	}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(f.files))) {
		if err := w.spend(ctx, w.visitFile(ctx, f.files[name])); err != nil {
			return err
		}
	}
	return nil
}

// readFolder finds a folder's subfolders and strays. One that cannot be read is
// taken as empty, since it must not cost the list.
func (w *sweeper) readFolder(ctx context.Context, f *folder, depth int) error {
	known := map[string]*folder{}
	for _, child := range f.folders {
		known[child.name] = child
	}
	var folders []*folder
	files := map[string]*strayFile{}
	for entries := range readEntries(w.list.home.path(f.name)) {
		for _, entry := range entries {
			if entry.IsDir() && depth < maxDepth {
				name := f.name + "/" + entry.Name()
				folders = append(folders, cmp.Or(known[name], &folder{name: name}))
			}
		}
		if err := w.addStrays(ctx, f, entries, files); err != nil {
			return err
		}
	}
	slices.SortFunc(folders, func(a, b *folder) int { return strings.Compare(b.name, a.name) })
	w.changed = w.changed || !maps.Equal(files, f.files) ||
		len(w.found.threads) > 0 && !slices.Equal(folders, f.folders)
	f.folders, f.files = folders, files
	return nil
}

// readEntries yields a folder's entries a few at a time, in no order.
func readEntries(path string) iter.Seq[[]fs.DirEntry] {
	return func(yield func([]fs.DirEntry) bool) {
		dir, err := os.Open(path)
		if err != nil {
			return
		}
		defer dir.Close()
		for {
			if entries, _ := dir.ReadDir(namesPerLookup); len(entries) == 0 || !yield(entries) {
				return
			}
		}
	}
}

func (w *sweeper) addStrays(ctx context.Context, f *folder, entries []fs.DirEntry, files map[string]*strayFile) error {
	var ids, names []string
	for _, entry := range entries {
		if id, _, ok := parseRolloutName(entry.Name()); ok && entry.Type().IsRegular() {
			ids, names = append(ids, id), append(names, entry.Name())
		}
	}
	rowless, err := w.list.rowless(ctx, ids)
	if err != nil {
		return err
	}
	for i, name := range names {
		if rowless[ids[i]] {
			name = f.name + "/" + name
			file := cmp.Or(f.files[name], &strayFile{name: name})
			files[file.name] = file
		}
	}
	return w.spend(ctx, len(entries)*nameWork)
}

// visitFile reads a stray again if it has changed, and returns the work done.
func (w *sweeper) visitFile(ctx context.Context, file *strayFile) int {
	now := stamp.Of(w.list.home.path(file.name))
	if file.stamp.Holds(now) {
		return nameWork
	}
	// After a fault, what was known stands until the next sweep tries again.
	if t, err := w.list.describe(ctx, file); err == nil {
		w.changed = w.changed || t != nil || file.thread != nil
		file.stamp, file.thread = now.Light(), t
	}
	return headerWork
}

// describe makes a thread from a rollout's first records, or nil if it is of a hidden kind.
func (l *List) describe(ctx context.Context, file *strayFile) (*Thread, error) {
	name := strings.TrimSuffix(file.name, compressedSuffix)
	summary, err := rollout.ReadSummary(ctx, l.home.path(name))
	if err != nil {
		return nil, err
	}
	paginated, knownMode := parseMode(summary.HistoryMode)
	source := sourceName(summary.Source)
	if !knownMode || source == "" || summary.Attached || summary.Originator == hiddenOriginator {
		return nil, nil
	}
	// As for Codex, the header outranks the file's name.
	id, _, _ := parseRolloutName(path.Base(name))
	if summary.ID != id && isUUID(summary.ID) {
		id = summary.ID
	}
	inherited, err := l.inheritedPreview(ctx, name, summary.Header)
	if err != nil {
		return nil, err
	}
	return &Thread{
		Ref: Ref{
			Position:  Position{RecencyMs: summary.ModifiedAt.UnixMilli(), ID: id},
			file:      name,
			paginated: paginated,
			lockless:  !paginated && takesNoLocks(summary.CLIVersion),
		},
		Preview:       cmp.Or(inherited, summary.Preview),
		Cwd:           shared(CleanCwd(summary.Cwd)),
		Source:        shared(source),
		ModelProvider: shared(summary.ModelProvider),
		CLIVersion:    shared(summary.CLIVersion),
		GitBranch:     shared(summary.GitBranch),
		CreatedAt:     cmp.Or(summary.CreatedAt, summary.ModifiedAt),
		UpdatedAt:     summary.ModifiedAt,
	}, nil
}

// shared returns one copy of a text that many threads have.
func shared(text string) string { return unique.Make(text).Value() }

// inheritedPreview returns the first message of a thread whose rollout
// continues others, or "".
func (l *List) inheritedPreview(ctx context.Context, file string, header rollout.Header) (string, error) {
	links, err := l.lineage(ctx, file, header)
	if err != nil {
		return "", err
	}
	for _, ancestor := range slices.Backward(links[1:]) {
		if ancestor.file == "" {
			continue
		}
		if summary, err := rollout.ReadSummary(ctx, l.home.path(ancestor.file)); err == nil && summary.Preview != "" {
			return summary.Preview, nil
		}
	}
	return "", nil
}

func (w *sweeper) publish() {
	var sentinels []sentinel
	var newest []*strayFile
	w.root.walk(func(f *folder) {
		if len(sentinels) < maxSentinels {
			sentinels = append(sentinels, sentinel{w.list.home.path(f.name), f.stamp})
		}
		newest = slices.AppendSeq(newest, maps.Values(f.files))
	})
	if w.changed {
		w.found, w.changed = gather(newest, w.found.version+1), false
	}
	slices.SortFunc(newest, func(a, b *strayFile) int { return cmp.Compare(b.stamp.ModTime(), a.stamp.ModTime()) })
	for _, file := range newest[:min(len(newest), maxSentinels)] {
		sentinels = append(sentinels, sentinel{w.list.home.path(file.name), file.stamp})
	}
	w.found.sentinels = sentinels
	w.strays.publish(w.found)
}

// gather makes one thread of all the files that share its id. The latest
// counts, but a revert of every turn leaves the preview in an earlier one.
func gather(files []*strayFile, version uint64) findings {
	files = slices.DeleteFunc(slices.Clone(files), func(file *strayFile) bool { return file.thread == nil })
	slices.SortFunc(files, func(a, b *strayFile) int {
		if order := strings.Compare(a.thread.ID, b.thread.ID); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.order(), b.order()), cmp.Compare(a.thread.RecencyMs, b.thread.RecencyMs), cmp.Compare(a.name, b.name))
	})
	threads := make([]*Thread, 0, len(files))
	for _, file := range files {
		t := file.thread
		if last := len(threads) - 1; last >= 0 && threads[last].ID == t.ID {
			reverted := *t
			reverted.Preview = cmp.Or(t.Preview, threads[last].Preview)
			threads[last] = &reverted
		} else if t.Preview != "" {
			threads = append(threads, t)
		}
	}
	slices.SortFunc(threads, func(a, b *Thread) int { return a.Compare(b.Position) })
	return findings{version: version, threads: threads}
}
