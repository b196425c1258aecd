package rollout

import (
	"context"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store/rawjson"
	"codex-node/store/rollout/internal/lines"
	"codex-node/store/rollout/internal/record"
)

const (
	// headerSearch is how many bytes of other lines may come before the header.
	// Codex writes it first.
	headerSearch = 1 << 20
	// firstMessageSearch is how many bytes of instructions and context may come before the
	// first user message. They are normally under 100 KiB.
	firstMessageSearch = 16 << 20
)

// The history modes that we know.
const (
	legacyMode    = "legacy"
	paginatedMode = "paginated"
)

// A Header is what a rollout's first session_meta record says.
type Header struct {
	ID, Cwd, Originator, CLIVersion, ModelProvider, GitBranch string
	// Source is spelt as in the state database: a bare word, or a JSON object.
	Source string
	// HistoryMode is "legacy", "paginated", or a mode of a newer Codex.
	HistoryMode string
	CreatedAt   time.Time
	// Attached marks a thread that is shown only as part of another.
	Attached bool
	// Bare marks the format from before September 2025, whose lines have no envelope.
	Bare bool
	// Base is set if the file continues the history of another.
	Base *Base
}

// A Base is the part of another rollout that a fork or a revert inherits.
type Base struct {
	RolloutID string
	// EndOrdinal is the first ordinal that is not inherited.
	EndOrdinal int64
}

// ReadHeader reads the header of the rollout at path.
func ReadHeader(ctx context.Context, path string) (Header, error) {
	file, err := lines.Open(path)
	if err != nil {
		return Header{}, err
	}
	defer file.Close()
	return readHeader(ctx, file)
}

func readHeader(ctx context.Context, file *lines.File) (header Header, err error) {
	found := false
	err = eachRecord(ctx, file, 0, headerSearch, func(kind record.Kind) bool {
		return kind == record.SessionMeta
	}, func(r record.Record) bool {
		header, found = headerOf(r.Payload), true
		header.Bare = r.Bare
		return false
	})
	if err == nil && !found {
		err = ErrNoHeader
	}
	return header, err
}

// historyMode returns the mode to read a file in. If the header is lost or names a
// mode that we do not know, the form of the first message decides. It returns "" if
// there is no message either.
func historyMode(ctx context.Context, file *lines.File, header Header) (mode string, err error) {
	if header.HistoryMode == legacyMode || header.HistoryMode == paginatedMode {
		return header.HistoryMode, nil
	}
	if header.Base != nil { // its first message may be in the rollout that it continues
		return paginatedMode, nil
	}
	err = eachRecord(ctx, file, 0, firstMessageSearch, func(kind record.Kind) bool {
		return kind == record.UserMessage || kind == record.AgentMessage || kind == record.ItemCompleted
	}, func(r record.Record) bool {
		if r.Kind != record.ItemCompleted {
			mode = legacyMode
		} else if carriesMessage(r) {
			mode = paginatedMode
		}
		return mode == ""
	})
	return mode, err
}

func headerOf(p rawjson.Object) Header {
	header := Header{
		ID:            strings.ToLower(p.Get("id").Text()),
		Cwd:           p.Get("cwd").Text(),
		Originator:    p.Get("originator").Text(),
		CLIVersion:    p.Get("cli_version").Text(),
		ModelProvider: p.Get("model_provider").Text(),
		GitBranch:     p.Get("git").Get("branch").Text(),
		Source:        sourceOf(p.Get("source")),
		HistoryMode:   p.Get("history_mode").Or(rawjson.Quote(legacyMode)).Text(),
		Attached:      p.Get("attached_thread").IsTrue(),
	}
	header.CreatedAt, _ = time.Parse(time.RFC3339, p.Get("timestamp").Text()) // zero if it is no time
	if base := p.Get("history_base").Object(); base != nil {
		end, _ := base.Get("end_ordinal_exclusive").Int()
		header.Base = &Base{RolloutID: base.Get("thread_id").Text(), EndOrdinal: end}
	}
	return header
}

func sourceOf(source rawjson.Value) string {
	switch {
	case source.IsNull():
		return "vscode"
	case source.IsString():
		return source.Text()
	default:
		compact := jsontext.Value(source).Clone()
		_ = compact.Compact() // the record has been validated
		return string(compact)
	}
}
