package rollout

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store/rawjson"
	"codex-node/store/rollout/internal/item"
	"codex-node/store/rollout/internal/lines"
	"codex-node/store/rollout/internal/record"
)

const (
	// headerSearch is how many bytes of other lines may come before the header.
	// Codex writes it first.
	headerSearch = 1 << 20
	// previewSearch is how many bytes of instructions and context may come before the
	// first user message. They are normally under 100 KiB.
	previewSearch = 16 << 20
	// maxPreview is how many bytes of a preview are kept: far more than a list shows.
	maxPreview = 16 << 10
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
	if summary.Header, err = readHeader(ctx, file); errors.Is(err, ErrNoHeader) {
		summary.Header = headerOf(nil)
	} else if err != nil {
		return Summary{}, err
	}
	err = eachRecord(ctx, file, 0, previewSearch, func(kind record.Kind) bool {
		return kind == record.UserMessage || kind == record.ItemCompleted || kind == record.GoalUpdated
	}, func(r record.Record) bool {
		summary.Preview = previewOf(r)
		return summary.Preview == ""
	})
	return summary, err
}

// Length returns the length of the text of the rollout at path without reading
// it. A compressed file need not tell.
func Length(path string) (length int64, known bool, err error) {
	file, err := lines.Open(path)
	if err != nil {
		return 0, false, err
	}
	defer file.Close()
	length, known = file.Length()
	return length, known, nil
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
		HistoryMode:   p.Get("history_mode").Or(rawjson.Quote("legacy")).Text(),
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
		return capPreview(r.Get("goal").Get("objective").Text())
	}
	content := item.Build("", []record.Record{r})
	if !content.Get("type").Is("userMessage") {
		return ""
	}
	content = content.Get("content")
	text := item.JoinText(content, "")
	// Editors put a description of what is open before the user's own words.
	if _, request, found := strings.Cut(text, "## My request for Codex:"); found {
		text = request
	}
	if text = capPreview(text); text != "" {
		return text
	}
	for part := range content.Elements() {
		switch part.Get("type").Text() {
		case "image", "localImage":
			return "[Image]"
		case "audio", "localAudio":
			text = "[Audio]"
		}
	}
	return text
}

func capPreview(text string) string {
	text = strings.TrimSpace(text)
	// The conversions also let go of the message that the text is a part of.
	return string(bytes.ToValidUTF8([]byte(text[:min(len(text), maxPreview)]), nil))
}
