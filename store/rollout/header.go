package rollout

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store/rawjson"
	"codex-node/store/rollout/internal/item"
	"codex-node/store/rollout/internal/lines"
	"codex-node/store/rollout/internal/record"
	"codex-node/store/text"
)

const (
	// headerSearch is how many bytes of other lines may come before the header.
	// Codex writes it first.
	headerSearch = 1 << 20
	// firstMessageSearch is how many bytes of instructions and context may come before the
	// first user message. They are normally under 100 KiB.
	firstMessageSearch = 16 << 20
	// maxPreview is how many bytes of a preview are kept: far more than a list shows.
	maxPreview = 16 << 10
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
	// Base is set if the file continues the history of another.
	Base *Base
}

// A Base is the part of another rollout that a fork or a revert inherits.
type Base struct {
	RolloutID string
	// EndOrdinal is the first ordinal that is not inherited.
	EndOrdinal int64
}

// A Summary is what a thread list needs of a rollout that has no database row.
type Summary struct {
	Header
	// Preview is the first thing the user asked. Codex lists no thread without one.
	Preview    string
	ModifiedAt time.Time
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
		return false
	})
	if err == nil && !found {
		err = ErrNoHeader
	}
	return header, err
}

// ReadSummary reads the first records of the rollout at path. Like Codex, it
// takes a file that has lost its header for an editor's legacy thread, and then
// leaves the rest of the Header empty.
func ReadSummary(ctx context.Context, path string) (Summary, error) {
	file, err := lines.Open(path)
	if err != nil {
		return Summary{}, err
	}
	defer file.Close()

	summary := Summary{ModifiedAt: file.Info.ModTime()}
	summary.Header, err = readHeader(ctx, file)
	if errors.Is(err, ErrNoHeader) {
		summary.Header = headerOf(nil)
	} else if err != nil {
		return Summary{}, err
	}
	err = eachRecord(ctx, file, 0, firstMessageSearch, func(kind record.Kind) bool {
		return kind == record.UserMessage || kind == record.ItemCompleted || kind == record.GoalUpdated
	}, func(r record.Record) bool {
		summary.Preview = previewOf(r)
		return summary.Preview == ""
	})
	return summary, err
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

// previewOf returns the preview that Codex takes from a record, or "".
func previewOf(r record.Record) string {
	if r.Kind == record.GoalUpdated {
		return cutPreview(r.Get("goal").Get("objective").Text())
	}
	content := item.Build("", []record.Record{r})
	if !content.Get("type").Is("userMessage") {
		return ""
	}
	content = content.Get("content")
	preview := item.JoinText(content, "")
	// Editors put a description of what is open before the user's own words.
	if _, request, found := strings.Cut(preview, "## My request for Codex:"); found {
		preview = request
	}
	preview = cutPreview(preview)
	if preview != "" {
		return preview
	}
	for part := range content.Elements() {
		switch part.Get("type").Text() {
		case "image", "localImage":
			return "[Image]"
		case "audio", "localAudio":
			preview = "[Audio]"
		}
	}
	return preview
}

// cutPreview returns a copy, so that a preview does not keep a long message in memory.
func cutPreview(message string) string {
	return strings.Clone(text.Head(strings.TrimSpace(message), maxPreview))
}
