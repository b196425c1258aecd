package large

import (
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"codex-node/store/sqlite"
)

var historyTables = []string{"thread_turns", "thread_items", "thread_history_projection_state"}

// A transaction changes one of Codex's databases while no Codex runs.
type transaction struct {
	*sql.Tx
	db *sql.DB
}

func begin(path string) (transaction, error) {
	db, err := sql.Open("sqlite", sqlite.URI(path, "_pragma=synchronous(OFF)&_pragma=cache_size(-200000)"))
	if err != nil {
		return transaction{}, err
	}
	tx, err := db.Begin()
	if err != nil {
		return transaction{}, errors.Join(err, db.Close())
	}
	return transaction{tx, db}, nil
}

func (t transaction) end() error { return errors.Join(t.Commit(), t.db.Close()) }

// A rowPattern is a row that Codex wrote. Its text values are patterns.
type rowPattern struct {
	insert  *sql.Stmt
	columns []string
	values  []any
}

// take deletes and returns the rows of a table in which the key column has that value.
func (t transaction) take(table, key, value string) (found []rowPattern, err error) {
	rows, err := t.Query(fmt.Sprintf("DELETE FROM %s WHERE %s = ? RETURNING *", table, key), value)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	insert, err := t.Prepare(fmt.Sprintf("INSERT INTO %s VALUES (?%s)", table, strings.Repeat(", ?", len(columns)-1)))
	if err != nil {
		return nil, err
	}
	for rows.Next() {
		values, targets := make([]any, len(columns)), make([]any, len(columns))
		for i := range values {
			targets[i] = &values[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		for i, value := range values {
			if text, ok := value.(string); ok {
				values[i] = newPattern(text)
			}
		}
		found = append(found, rowPattern{insert, columns, values})
	}
	return found, rows.Err()
}

func (r rowPattern) insertCopy(v variation, rolloutPath string) error {
	values := make([]any, len(r.values))
	for i, column := range r.columns {
		switch value := r.values[i].(type) {
		case pattern:
			values[i] = value.copy(v)
			if column == "rollout_path" {
				values[i] = rolloutPath
			}
		case int64:
			if strings.HasSuffix(column, "_at") {
				value += int64(v.shift.Seconds())
			} else if strings.HasSuffix(column, "_at_ms") {
				value += v.shift.Milliseconds()
			}
			values[i] = value
		default:
			values[i] = value
		}
	}
	_, err := r.insert.Exec(values...)
	return err
}
