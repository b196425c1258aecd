package sqlite

import (
	"errors"

	modernc "modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// The kinds of fault, for errors.Is. Their texts hold no path.
var (
	ErrLocked     = errors.New("locked by another process")
	ErrDamaged    = errors.New("damaged, or not a database")
	ErrUnreadable = errors.New("not readable")
	// ErrSchema is no fault of the file: its owner is newer than we are.
	ErrSchema = errors.New("of a schema that this version does not know")
	// ErrNeedsWriting is no fault of the file either. To read a WAL, SQLite must
	// write an index beside it.
	ErrNeedsWriting = errors.New("not readable while its folder is full or read-only")
)

// Kind returns which of the kinds of fault err is, or nil.
func Kind(err error) error {
	for _, kind := range [...]error{ErrLocked, ErrDamaged, ErrUnreadable, ErrSchema, ErrNeedsWriting} {
		if errors.Is(err, kind) {
			return kind
		}
	}
	return nil
}

// classify gives a kind to an error of the driver's.
func classify(err error) error {
	if _, ok := errors.AsType[walError](err); ok {
		return ErrNeedsWriting
	}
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

// walError is a failure to open a database whose main file can be read.
type walError struct{ error }
