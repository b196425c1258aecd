package history

import (
	"bytes"
	"context"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store"
	"codex-node/store/rollout"
	"codex-node/store/sqlite"
)

const (
	// An item of up to inlineItemBytes comes with its row, which saves a query,
	// until one query has gathered inlineTotalBytes.
	inlineItemBytes  = 8 << 10
	inlineTotalBytes = 2 << 20
	// maxStoredItemBytes is the largest item taken from the database, which can
	// only hand it over whole. No page could hold a larger one uncut.
	maxStoredItemBytes = 20 << 20
	// cheapRolloutBytes is the size up to which a rollout is indexed, in about a
	// millisecond, on the mere chance that the database has lost turns of it.
	cheapRolloutBytes = 2 << 20
)

// projection is one link's rows in the history database, whose thread_id
// columns hold rollout ids.
type projection struct {
	store.Link
	state sqlite.State
	// Codex says that it has taken in the rollout up to here.
	nextOffset, nextOrdinal int64
	// turnsEnd is the offset at which the last turn ended, or zero if it has not.
	turnsEnd int64
	// unfinishedSince is the start of the last turn, if it is unfinished.
	unfinishedSince *int64
}

// openProjection returns nil when the database has no turn of that rollout.
func openProjection(ctx context.Context, state sqlite.State, link store.Link) (p *projection, err error) {
	err = state.Query(ctx, func(r sqlite.Row) {
		p = &projection{Link: link, state: state, nextOffset: r.Int(0), nextOrdinal: r.Int(1), turnsEnd: r.Int(2)}
		p.unfinishedSince = sqlite.Optional[int64](r, 3)
	}, `SELECT next_rollout_byte_offset, next_rollout_ordinal, `+state.Column("thread_turns", "rollout_end_byte_offset", "NULL")+`,
		iif(status = 'inProgress', started_at, NULL)
		FROM thread_turns LEFT JOIN thread_history_projection_state USING (thread_id)
		WHERE thread_id = ? ORDER BY rollout_ordinal DESC LIMIT 1`, link.RolloutID)
	return p, err
}

// complete reports whether the rows hold all that counts of the rollout.
func (p *projection) complete(path string) bool {
	size, known, _ := rollout.Length(path) // opening the rollout will report the fault
	if known && size <= cheapRolloutBytes && p.turnsEnd < size {
		return false
	}
	return p.nextOrdinal >= p.Upper || known && p.nextOffset >= size
}

func (p *projection) turns(ctx context.Context, high int64, n int) (turns []Turn, err error) {
	err = p.state.Query(ctx, func(r sqlite.Row) {
		turn := Turn{
			ID: r.Text(0), Ordinal: r.Int(1), Status: r.Text(2),
			StartedAt: sqlite.Optional[int64](r, 4), CompletedAt: sqlite.Optional[int64](r, 5), DurationMs: sqlite.Optional[int64](r, 6),
			RootTurnID: sqlite.Optional[string](r, 7), ClientTurnID: sqlite.Optional[string](r, 8),
		}
		turn.Error = soundObject(r.Bytes(3))
		turns = append(turns, turn)
	}, `SELECT turn_id, rollout_ordinal, status, CAST(error_json AS BLOB), started_at, completed_at, duration_ms, `+
		p.state.Column("thread_turns", "root_turn_id", "NULL")+`, `+p.state.Column("thread_turns", "client_turn_id", "NULL")+`
		FROM thread_turns WHERE thread_id = ? AND rollout_ordinal BETWEEN ? AND ? ORDER BY rollout_ordinal DESC LIMIT ? + 0`,
		p.RolloutID, p.Lower, high, int64(n))
	return turns, err
}

func (p *projection) hasTurn(ctx context.Context, id string) (has bool, err error) {
	err = p.state.Query(ctx, func(sqlite.Row) { has = true },
		"SELECT 1 FROM thread_turns WHERE thread_id = ? AND turn_id = ? AND rollout_ordinal BETWEEN ? AND ?",
		p.RolloutID, id, p.Lower, p.Upper-1)
	return has, err
}

// recovery reads an item from elsewhere, or returns nil.
type recovery func(ctx context.Context, turnID string, ordinal int64) ([]byte, error)

func (p *projection) itemsOf(ctx context.Context, turnID string, fallback recovery) ([]ItemRef, error) {
	return p.items(ctx, fallback, "AND turn_id = ? ORDER BY rollout_ordinal", p.RolloutID, p.Lower, p.Upper-1, turnID)
}

func (p *projection) newest(ctx context.Context, wanted selection, fallback recovery) ([]ItemRef, error) {
	rest := "ORDER BY rollout_ordinal DESC LIMIT ? + 0"
	if wanted.messagesOnly {
		rest = "AND item_type IN ('userMessage', 'agentMessage') " + rest
	}
	return p.items(ctx, fallback, rest, p.RolloutID, wanted.low, wanted.high, int64(wanted.n))
}

func (p *projection) items(ctx context.Context, fallback recovery, rest string, args ...any) (items []ItemRef, err error) {
	// octet_length does not load the text. The columns after item_json would,
	// so a large item's are left until it is read.
	small := "iif(octet_length(item_json) <= " + strconv.Itoa(inlineItemBytes) + ", "
	inlined := 0
	err = p.state.Query(ctx, func(r sqlite.Row) {
		ref := ItemRef{Ordinal: r.Int(0), turnID: r.Text(1), id: r.Text(2), Size: r.Int(3)}
		var row Item
		if inlined < inlineTotalBytes {
			row = storedItem(r[4:])
			inlined += len(row.json)
		}
		item := ref
		item.read = func(ctx context.Context) (Item, error) { return p.read(ctx, ref, row, fallback) }
		items = append(items, item)
	}, "SELECT rollout_ordinal, turn_id, item_id, octet_length(item_json), "+p.itemColumns(small, ", NULL)")+
		" FROM thread_items WHERE thread_id = ? AND rollout_ordinal BETWEEN ? AND ? "+rest, args...)
	return items, err
}

// itemColumns returns SQL for storedItem, with each column between before and after.
func (p *projection) itemColumns(before, after string) string {
	return before + "CAST(item_json AS BLOB)" + after +
		", " + before + p.state.Column("thread_items", "started_at_ms", "NULL") + after +
		", " + before + p.state.Column("thread_items", "completed_at_ms", "NULL") + after
}

func storedItem(r sqlite.Row) Item {
	return Item{json: r.Bytes(0), startedAtMs: sqlite.Optional[int64](r, 1), completedAtMs: sqlite.Optional[int64](r, 2)}
}

func (p *projection) read(ctx context.Context, ref ItemRef, row Item, fallback recovery) (Item, error) {
	if row.json == nil && ref.Size <= maxStoredItemBytes {
		found := false
		err := p.state.Query(ctx, func(r sqlite.Row) { row, found = storedItem(r), true },
			"SELECT "+p.itemColumns("", "")+" FROM thread_items WHERE thread_id = ? AND rollout_ordinal = ?", p.RolloutID, ref.Ordinal)
		if err != nil {
			return Item{}, err
		}
		if !found {
			return Item{}, rollout.ErrChanged
		}
	}
	if row.json = soundObject(row.json); row.json != nil {
		return row, nil
	}
	if item, err := fallback(ctx, ref.turnID, ref.Ordinal); item != nil || err != nil {
		return Item{json: item}, err
	}
	return LeftOut(ref.id, fmt.Sprintf("an unreadable item of %d bytes", ref.Size)), nil
}

// soundObject returns text as a JSON object in valid UTF-8, or nil if it is no
// object with members.
func soundObject(text []byte) jsontext.Value {
	value := jsontext.Value(bytes.TrimSpace(text))
	if value.Kind() != '{' || !bytes.ContainsRune(value, '"') {
		return nil
	}
	if value.IsValid() {
		return value
	}
	value = value.Clone()
	if value.Format(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) != nil {
		return nil
	}
	return value
}
