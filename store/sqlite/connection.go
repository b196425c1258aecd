package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"net/url"
	"path/filepath"
	"strings"
	"sync"

	modernc "modernc.org/sqlite"
)

// The wait for a lock is in milliseconds, and well inside the Gateway's 8 s.
// The page cache is in KiB: it lies outside Go's heap, and every commit by the
// owner empties it anyway.
const readOnly = "mode=ro&_pragma=busy_timeout(1000)&_pragma=cache_size(-256)"

// Row is one result row. SQLite lets any column hold any type; a value of the
// wrong one reads as absent, so that a bad row cannot fail its neighbours.
type Row []driver.Value

// Text returns a text value, or "".
func (r Row) Text(i int) string {
	s, _ := r[i].(string)
	return s
}

// Int returns an integer, or 0.
func (r Row) Int(i int) int64 {
	n, _ := r[i].(int64)
	return n
}

// connection talks to the driver without database/sql, whose pool would hide
// which connection a data_version belongs to.
type connection struct {
	conn       driver.Conn
	statements map[string]driver.Stmt
	ignoresWAL bool
	// These are SQLite's counters as last seen.
	dataVersion, schemaVersion int64
}

// connect opens path. In a folder that is full or read-only, SQLite cannot make the
// files through which it reads a WAL. As long as the WAL is empty or absent, the
// main file is all there is, and can be read without them.
func connect(path string, walIsEmpty bool) (*connection, error) {
	useOFDLocks()
	c, err := dial(path, readOnly)
	if err == nil || !errors.Is(classify(err), ErrUnreadable) {
		return c, err
	}
	c, mainErr := dial(path, readOnly+"&immutable=1")
	if mainErr != nil {
		return nil, mainErr
	}
	if !walIsEmpty {
		return nil, errors.Join(walError{err}, c.close())
	}
	c.ignoresWAL = true
	return c, nil
}

// Without these locks, any close of the file elsewhere in this process would
// drop SQLite's own. Only Linux has them.
var useOFDLocks = sync.OnceFunc(func() { _, _ = modernc.OFDLocking(true) })

// URI names a database file to the driver. Its query holds the options.
func URI(path, query string) string {
	path = filepath.ToSlash(path)
	if !strings.HasPrefix(path, "/") {
		path = "/" + path // or a drive letter would be read as a host
	}
	return (&url.URL{Scheme: "file", Path: path, RawQuery: query}).String()
}

func dial(path, options string) (*connection, error) {
	conn, err := (&modernc.Driver{}).Open(URI(path, options))
	if err != nil {
		return nil, err
	}
	c := &connection{conn: conn, statements: map[string]driver.Stmt{}}
	if _, _, err := c.changes(); err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

func (c *connection) query(ctx context.Context, each func(Row), query string, args ...any) error {
	statement, err := c.prepare(query)
	if err != nil {
		return err
	}
	named := make([]driver.NamedValue, len(args))
	for i, arg := range args {
		named[i] = driver.NamedValue{Ordinal: i + 1, Value: arg}
	}
	// Given a context that can end, the driver starts a goroutine for each
	// query. Ours are short, and a check between rows is enough.
	rows, err := statement.(driver.StmtQueryContext).QueryContext(context.WithoutCancel(ctx), named)
	if err != nil {
		return err
	}
	defer rows.Close()
	row := make(Row, len(rows.Columns()))
	for ctx.Err() == nil {
		if err := rows.Next(row); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		each(row)
	}
	return ctx.Err()
}

func (c *connection) prepare(query string) (driver.Stmt, error) {
	if statement := c.statements[query]; statement != nil {
		return statement, nil
	}
	statement, err := c.conn.Prepare(query)
	if err == nil {
		c.statements[query] = statement
	}
	return statement, err
}

// changes reports what others have committed since the last call.
func (c *connection) changes() (data, schema bool, err error) {
	data, err = c.moved("PRAGMA data_version", &c.dataVersion)
	if data {
		schema, err = c.moved("PRAGMA schema_version", &c.schemaVersion)
	}
	return data, schema, err
}

func (c *connection) moved(pragma string, counter *int64) (bool, error) {
	before := *counter
	err := c.query(context.Background(), func(r Row) { *counter = r.Int(0) }, pragma)
	return *counter != before, err
}

func (c *connection) columns(tables []string) (columns map[string][]string, hasAll bool, err error) {
	columns = map[string][]string{}
	for _, table := range tables {
		add := func(r Row) { columns[table] = append(columns[table], r.Text(0)) }
		if err := c.query(context.Background(), add, "SELECT name FROM pragma_table_info(?)", table); err != nil {
			return nil, false, err
		}
	}
	return columns, len(columns) == len(tables), nil
}

func (c *connection) close() (err error) {
	for _, statement := range c.statements {
		err = errors.Join(err, statement.Close())
	}
	return errors.Join(err, c.conn.Close())
}
