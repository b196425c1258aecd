// Package sqlite reads a SQLite file that another program owns, and may
// change, migrate, lock or replace at any moment.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	modernc "modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"codex-node/store/stamp"
)

// idleTime is how long an unused connection stays open. An open one keeps the
// owner from removing its WAL, and on Windows from replacing the file.
const idleTime = 10 * time.Second

// The kinds of fault, for errors.Is. Their texts hold no path.
var (
	ErrLocked     = errors.New("locked by another process")
	ErrDamaged    = errors.New("damaged, or not a database")
	ErrUnreadable = errors.New("not readable")
	// ErrSchema is no fault of the file: its owner is newer than we are.
	ErrSchema = errors.New("of a schema that this version does not know")
)

// Kind returns which of the kinds of fault err is, or nil.
func Kind(err error) error {
	for _, kind := range [...]error{ErrLocked, ErrDamaged, ErrUnreadable, ErrSchema} {
		if errors.Is(err, kind) {
			return kind
		}
	}
	return nil
}

// State describes the file as Refresh found it.
type State struct {
	Exists bool
	// Ready says that it has the tables named to New, which it lacks while its
	// owner is still setting it up.
	Ready bool
	// Version changes whenever the content may have.
	Version uint64
	// Identity changes when another file takes this one's place.
	Identity uint64

	file *File
	// columns holds the column names of the tables named to New.
	columns map[string][]string
}

// Query is [File.Query] on the file that s describes.
func (s State) Query(ctx context.Context, each func(Row), query string, args ...any) error {
	return s.file.Query(ctx, each, query, args...)
}

// HasTable reports whether one of the tables named to New exists.
func (s State) HasTable(table string) bool { return len(s.columns[table]) > 0 }

// HasColumn reports whether one of the tables named to New has that column.
func (s State) HasColumn(table, name string) bool { return slices.Contains(s.columns[table], name) }

// Column returns name if the table has that column, and otherwise fallback.
func (s State) Column(table, name, fallback string) string {
	if s.HasColumn(table, name) {
		return name
	}
	return fallback
}

// File is one database. Its methods are safe for concurrent use, and share
// one connection.
type File struct {
	tables []string

	lock      *semaphore.Weighted // guards the rest
	path      string
	state     State
	main, wal stamp.Stamp // wal is as of opening, or of closing once closed
	conn      *connection
	resting   bool // closed while state was current, so the stamps can vouch for it
	idle      *time.Timer
	fault     error
	faultAt   time.Time
}

// New returns a File that is not yet open, whose State lists the tables' columns.
func New(tables ...string) *File {
	return &File{tables: tables, lock: semaphore.NewWeighted(1)}
}

// Refresh points f at path and reports its state. A missing file is no error.
func (f *File) Refresh(ctx context.Context, path string) (state State, err error) {
	err = f.use(ctx, func() error {
		err := f.refresh(path)
		state = f.state
		state.file = f
		return err
	})
	return state, err
}

// Query calls each for every row, in one short read transaction. The Row is
// reused, but the values in it may be kept. each must not use f.
func (f *File) Query(ctx context.Context, each func(Row), query string, args ...any) error {
	return f.use(ctx, func() error {
		if err := f.open(); err != nil {
			return err
		}
		return f.conn.query(ctx, each, query, args...)
	})
}

// Close releases the connection. A later call opens a new one.
func (f *File) Close() error {
	return f.locked(f.close)
}

func (f *File) locked(do func() error) error {
	_ = f.lock.Acquire(context.Background(), 1) // fails only with its context
	defer f.lock.Release(1)
	return do()
}

func (f *File) use(ctx context.Context, do func() error) error {
	arrived := time.Now()
	if err := f.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer f.lock.Release(1)
	// Those who queued behind a wait for a lock share its outcome, or the
	// waits would add up.
	if errors.Is(f.fault, ErrLocked) && f.faultAt.After(arrived) {
		return f.fault
	}
	err := do()
	if f.conn != nil {
		f.idle.Reset(idleTime)
	}
	if err == nil || errors.Is(err, ctx.Err()) {
		return err
	}
	_ = f.close() // the fault at hand says more
	f.fault, f.faultAt = fmt.Errorf("%s is %w: %w", f.path, classify(err), err), time.Now()
	return f.fault
}

func classify(err error) error {
	if fault, ok := errors.AsType[*modernc.Error](err); ok {
		switch fault.Code() & 0xff {
		case sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL:
			return ErrLocked
		case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
			return ErrDamaged
		case sqlite3.SQLITE_ERROR: // no such table or column, or a newer file format
			return ErrSchema
		}
	}
	return ErrUnreadable
}

func (f *File) refresh(path string) error {
	main := stamp.Of(path)
	// An open connection notices neither a new file at its path nor a copy
	// over the old one. A checkpoint looks the same, and costs only a reopening.
	if path != f.path || !f.main.Equal(main) {
		_ = f.close() // it only read
		f.state.Version++
		if !f.main.SameFile(main) {
			f.state.Identity++
		}
		f.path, f.main = path, main
	}
	f.state.Exists = !errors.Is(main.Err(), fs.ErrNotExist)
	switch {
	case !f.state.Exists:
		f.state.columns, f.state.Ready = nil, false
		return nil
	case f.resting && f.wal.Holds(f.stampWAL()):
		return nil
	case f.conn != nil && f.conn.immutable && !f.wal.Equal(f.stampWAL()):
		_ = f.close() // it only read
	}
	if err := f.open(); err != nil {
		return err
	}
	return f.noteChanges()
}

func (f *File) stampWAL() stamp.Stamp { return stamp.Of(f.path + "-wal") }

func (f *File) open() (err error) {
	if f.conn != nil {
		return nil
	}
	rested, wal := f.resting, f.wal
	f.resting, f.wal = false, f.stampWAL()
	if f.conn, err = connect(f.path, f.wal.Err() != nil); err != nil {
		return err
	}
	f.idle = time.AfterFunc(idleTime, func() { _ = f.locked(f.rest) })
	// A connection counts commits from its own start, so only the stamps can
	// tell that there was none before it.
	if !rested || !wal.Holds(f.stampWAL()) || !f.main.Equal(stamp.Of(f.path)) {
		f.state.Version++
	}
	f.state.columns, f.state.Ready, err = f.conn.columns(f.tables)
	return err
}

func (f *File) noteChanges() error {
	data, schema, err := f.conn.changes()
	if data {
		f.state.Version++
	}
	if schema {
		f.state.columns, f.state.Ready, err = f.conn.columns(f.tables)
	}
	return err
}

// rest closes an idle connection in such a way that Version survives.
func (f *File) rest() error {
	if f.conn == nil {
		return nil
	}
	wal := f.stampWAL()
	current := !f.conn.immutable && f.noteChanges() == nil
	err := f.close()
	f.wal, f.resting = wal, current
	return err
}

func (f *File) close() error {
	conn := f.conn
	f.conn, f.resting = nil, false
	if conn == nil {
		return nil
	}
	f.idle.Stop()
	return conn.close()
}

// Without these locks, any close of the file elsewhere in this process would
// drop SQLite's own. Only Linux has them.
var useOFDLocks = sync.OnceFunc(func() { _, _ = modernc.OFDLocking(true) })
