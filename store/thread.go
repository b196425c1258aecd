package store

import (
	"cmp"
	"context"
	"strings"
	"time"
)

const (
	// maxIDBytes is the longest id that the Gateway accepts.
	maxIDBytes = 256
	// maxTextBytes bounds a name or preview that is kept. Codex allows a million
	// characters, and a title shows 500.
	maxTextBytes = 16 << 10
	// hiddenOriginator marks threads that OpenClaw shows as its own sessions.
	hiddenOriginator = "openclaw"
)

// Position is a place in the list, which runs from the latest recency to the
// earliest. The zero Position comes before every thread.
type Position struct {
	RecencyMs int64
	ID        string
}

// Compare is negative when p comes before q in the list.
func (p Position) Compare(q Position) int {
	if p.ID == "" || q.ID == "" {
		return strings.Compare(p.ID, q.ID)
	}
	if order := cmp.Compare(q.RecencyMs, p.RecencyMs); order != 0 {
		return order
	}
	return strings.Compare(q.ID, p.ID)
}

// Ref is as much of a thread as a [List] needs to tell whether it is shown and
// in use. It is small enough to keep for every thread.
type Ref struct {
	Position
	file      string // the rollout, as rebase spells it
	paginated bool
	// unknownOrigin is set when only the rollout can tell who created the thread.
	unknownOrigin bool
	// lockless is set when the Codex that created the thread took no locks.
	lockless bool
}

// Thread describes one conversation.
type Thread struct {
	Ref
	// Name is trimmed, and empty if the thread has none.
	Name string
	// Preview is the first message, control characters and all.
	Preview string
	Cwd     string
	// Source is cli, vscode, atlas or chatgpt.
	Source                               string
	ModelProvider, CLIVersion, GitBranch string
	CreatedAt, UpdatedAt                 time.Time
}

// Thread returns a thread that the list would show, or ErrNotListed.
func (h *Home) Thread(ctx context.Context, id string) (Thread, error) {
	l, err := h.rowsOnly(ctx)
	if err != nil {
		return Thread{}, err
	}
	return l.thread(ctx, id)
}

// Recent returns the first n threads of the list.
func (h *Home) Recent(ctx context.Context, n int) ([]Thread, error) {
	l, err := h.List(ctx)
	if err != nil {
		return nil, err
	}
	var threads []Thread
	for after, more := (Position{}), true; more && len(threads) < n; {
		var batch []Thread
		keep := func(t *Thread) { batch = append(batch, t.clipped()) }
		if after, more, err = l.Read(ctx, after, min(n-len(threads), MaxBatch), keep); err != nil {
			return nil, err
		}
		for _, t := range batch {
			if len(threads) < n && l.Shows(ctx, t.Ref) {
				threads = append(threads, t)
			}
		}
	}
	return threads, nil
}

func (t *Thread) clipped() Thread {
	short := *t
	short.Name, short.Preview = clip(t.Name), clip(t.Preview)
	return short
}

// clip cuts s to maxTextBytes, and lets go of the rest.
func clip(s string) string {
	if len(s) <= maxTextBytes {
		return s
	}
	return strings.Clone(strings.ToValidUTF8(s[:maxTextBytes], ""))
}

// interactiveSources is SQL, spelled exactly as in Codex's partial index, which
// SQLite would otherwise not use.
const interactiveSources = `'cli', 'vscode', '{"custom":"atlas"}', '{"custom":"chatgpt"}'`

// sourceName returns the plain name of an interactive source, and otherwise "".
func sourceName(stored string) string {
	switch stored {
	case "cli", "vscode":
		return stored
	case `{"custom":"atlas"}`:
		return "atlas"
	case `{"custom":"chatgpt"}`:
		return "chatgpt"
	}
	return ""
}

// parseMode reads a history mode. Codex lists no thread of an unknown one.
func parseMode(mode string) (paginated, known bool) {
	return mode == "paginated", mode == "paginated" || mode == "legacy" || mode == ""
}
