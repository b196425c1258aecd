// Package sqlite reads a SQLite file that another program owns, and may change,
// migrate, lock or replace at any moment.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"codex-node/store/stamp"
)

// idleTime is how long an unused connection stays open. An open one keeps the owner
// from removing its WAL, from leaving WAL mode, and on Windows from replacing the
// file. Codex waits 5 s for that before it gives up.
const idleTime = 2 * time.Second

// State describes the file as Refresh found it.
type State struct {
	Exists bool
	// Ready says that it has the tables named to New, which it lacks while its
	// owner is still setting it up.
	Ready bool
	// Version changes whenever the content may have. SQLite counts commits only for
	// an open connection, and a file's size and time do not show them on every
	// system, so it also changes each time that the file is opened.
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

// File is one database. Its methods are safe for concurrent use, and share one connection.
type File struct {
	tables []string

	lock      *semaphore.Weighted // guards the rest; a waiter can give up
	path      string
	state     State
	main, wal stamp.Stamp // wal is as of opening
	conn      *connection
	idle      *time.Timer
	fault     error
	faultAt   time.Time
}

// New returns a File that is not yet open, whose State lists the tables' columns.
func New(tables ...string) *File {
	f := &File{tables: tables, lock: semaphore.NewWeighted(1)}
	f.state.file = f
	return f
}

// Refresh points f at path and reports its state. A missing file is no error.
func (f *File) Refresh(ctx context.Context, path string) (state State, err error) {
	err = f.use(ctx, func() error {
		err := f.refresh(path)
		state = f.state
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
	_ = f.lock.Acquire(context.Background(), 1) // fails only with its context
	defer f.lock.Release(1)
	return f.close()
}

// use calls do with the lock held, and gives a fault its kind.
func (f *File) use(ctx context.Context, do func() error) error {
	arrived := time.Now()
	if err := f.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer f.lock.Release(1)
	// Those who queued behind a wait for SQLite's lock share its outcome, or the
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
	if !f.state.Exists {
		f.state.columns, f.state.Ready = nil, false
		return nil
	}
	// A connection that ignores the WAL is right only until somebody writes to one.
	if f.conn != nil && f.conn.ignoresWAL && !f.wal.Equal(stamp.Of(path+"-wal")) {
		_ = f.close() // it only read
	}
	if err := f.open(); err != nil {
		return err
	}
	data, schema, err := f.conn.changes()
	if data {
		f.state.Version++
	}
	if schema {
		f.state.columns, f.state.Ready, err = f.conn.columns(f.tables)
	}
	return err
}

func (f *File) open() (err error) {
	if f.conn != nil {
		return nil
	}
	f.state.Version++
	f.wal = stamp.Of(f.path + "-wal")
	f.conn, err = connect(f.path, f.wal.Size() == 0)
	if err != nil {
		return err
	}
	f.idle = time.AfterFunc(idleTime, func() { _ = f.Close() })
	f.state.columns, f.state.Ready, err = f.conn.columns(f.tables)
	return err
}

func (f *File) close() error {
	conn := f.conn
	if conn == nil {
		return nil
	}
	f.conn = nil
	f.idle.Stop()
	return conn.close()
}
