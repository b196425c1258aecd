package rollout

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"

	"codex-node/store/rawjson"
	"codex-node/store/rollout/internal/item"
	"codex-node/store/rollout/internal/lines"
	"codex-node/store/rollout/internal/record"
	"codex-node/store/text"
	"codex-node/store/words"
)

// maxPreview is how many bytes of a preview are kept: far more than a list shows.
const maxPreview = 16 << 10

// A Summary is what a thread list needs of a rollout's beginning.
type Summary struct {
	Header
	// Preview is the first thing that the user or another thread asked, without its
	// wrappers, or else the first thing that happened. It is empty if nothing did.
	Preview string
	// Unreadable says that there is no preview although the file is not just the
	// start of a thread: it is damaged, or in a form that we do not know.
	Unreadable bool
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

	var summary Summary
	summary.Header, err = readHeader(ctx, file)
	if errors.Is(err, ErrNoHeader) {
		summary.Header, summary.Unreadable = headerOf(nil), file.Info.Size() > 0
	} else if err != nil {
		return Summary{}, err
	}
	var asked, happened string
	// These tell of a turn that so far has only calls, or items that we have no words for.
	var started, worked bool
	err = eachRecord(ctx, file, 0, firstMessageSearch, func(kind record.Kind) bool {
		switch kind {
		case record.UserMessage, record.ItemCompleted, record.GoalUpdated, record.CallOutput:
			return true
		case record.AgentMessage, record.ReviewEntered, record.Message:
			return happened == ""
		case record.TurnStarted, record.Call, record.ShellCall:
			return !worked
		default:
			return false
		}
	}, func(r record.Record) bool {
		if r.Bare && !summary.Bare {
			summary.Unreadable = true
			return true
		}
		if r.Kind == record.Message {
			summary.noteModelMessage(r)
			return true
		}
		switch r.Kind {
		case record.TurnStarted:
			started = true
		case record.Call, record.ShellCall, record.ItemCompleted:
			worked = started
		default:
		}
		asked = cutPreview(requestIn(r))
		if asked == "" && happened == "" {
			happened = cutPreview(eventIn(r))
		}
		return asked == ""
	})
	summary.Preview = cmp.Or(asked, happened)
	if summary.Preview == "" && worked {
		summary.Preview = "[No message]"
	}
	summary.Unreadable = summary.Unreadable && summary.Preview == ""
	return summary, err
}

var toldCwd = regexp.MustCompile(`<cwd>(.+)</cwd>|Current working directory: (.+)`)

// noteModelMessage looks at a message as it went to or from the model.
func (s *Summary) noteModelMessage(r record.Record) {
	if r.Get("role").Is("assistant") {
		s.Unreadable = true // unless an event that we can show comes with it
	}
	if s.Cwd != "" {
		return
	}
	// The first headers had no folder, but the model was told it.
	message := item.JoinText(r.Get("content"), "")
	if match := toldCwd.FindStringSubmatch(message); match != nil && words.IsInstructions(message) {
		s.Cwd = strings.TrimSpace(match[1] + match[2])
	}
}

// requestIn returns what a record asks of Codex, or "".
func requestIn(r record.Record) string {
	if r.Kind == record.GoalUpdated {
		return r.Get("goal").Get("objective").Text()
	}
	for _, output := range []rawjson.Object{r.Payload, r.Get("item").Object()} {
		if message, ok := words.Delivered(output); ok {
			return message.Title()
		}
	}
	if r.Kind != record.UserMessage && !r.Get("item").Get("type").Is("UserMessage") {
		return ""
	}
	content := item.Build("", []record.Record{r}).Get("content")
	request := words.Title(item.JoinText(content, ""))
	if request != "" {
		return request
	}
	for part := range content.Elements() {
		switch part.Get("type").Text() {
		case "image", "localImage":
			return "[Image]"
		case "audio", "localAudio":
			request = "[Audio]"
		default:
			request = cmp.Or(request, part.Get("name").Text()) // of a skill or a mention
		}
	}
	return request
}

// eventIn returns some words for a record that shows a turn to have run, or "".
func eventIn(r record.Record) string {
	if r.Kind != record.AgentMessage && r.Kind != record.ReviewEntered && r.Kind != record.ItemCompleted {
		return ""
	}
	shown := item.Build("", []record.Record{r})
	switch shown.Get("type").Text() {
	case "enteredReviewMode":
		return "Review: " + shown.Get("review").Text()
	case "commandExecution":
		return words.Command(shown.Get("command").Text())
	}
	return words.Agent(shown.Get("text").Text())
}

// cutPreview returns a copy, so that a preview does not keep a long message in memory.
func cutPreview(message string) string {
	return strings.Clone(text.Head(strings.TrimSpace(message), maxPreview))
}
