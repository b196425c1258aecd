package assistant

import (
	"context"
	"slices"
	"strings"

	"codex-node/nodecmd/catalog"
	"codex-node/nodecmd/render"
	"codex-node/nodecmd/render/console"
	"codex-node/nodecmd/request"
	"codex-node/store/text"
	"codex-node/store/threads"
)

const readDescription = "Read the newest part of a Codex thread on this computer: messages, commands and file changes, " +
	"and what it is doing or asking now. A cursor leads to the part before."

const readParameters = `{"type": "object", "additionalProperties": false, "required": ["threadId"], "properties": {
	"threadId": {"type": "string", "description": "From the threads or search tool."},
	"cursor": {"type": "string", "description": "From an earlier result for this thread, to read further back."}}}`

const (
	maxReadCursor = 4096
	// A message is what a reader is after, so it keeps far more than a command's output does.
	maxMessageBytes = 4000
	maxOtherBytes   = 800
)

func (a *Assistant) read(ctx context.Context, p *request.Params) (result, error) {
	id, cursor := p.Required("threadId", threads.MaxID), p.String("cursor", maxReadCursor)
	if err := p.StrictErr(); err != nil {
		return result{}, err
	}
	thread, err := a.options.Catalog.Thread(ctx, strings.ToLower(id))
	if err != nil {
		return result{}, err
	}
	entries, older, err := a.readEntries(ctx, thread.ID, cursor)
	if err != nil {
		return result{}, err
	}
	out := newAnswer()
	out.startThread(thread.ID, "oldest entry first", thread.Title, thread.Cwd)
	if older != "" {
		out.say("For what came before, call again with cursor %q.", older)
	} else {
		out.say("This is the start of the thread.")
	}
	for _, entry := range slices.Backward(entries) {
		out.WriteString("\n" + entry)
	}
	return out.result(), nil
}

// readEntries returns the entries that fill an answer, quoted and newest first, and
// the cursor to those before them. It takes one at a time, since only a page's end has a cursor.
func (a *Assistant) readEntries(ctx context.Context, id, cursor string) (entries []string, older string, err error) {
	for size := 0; ; {
		page, err := a.options.Catalog.Transcript(ctx, catalog.HistoryQuery{ThreadID: id, Limit: 1, Cursor: cursor})
		if err != nil {
			return nil, "", err
		}
		var entry answer
		for _, item := range slices.Backward(page.Items) {
			entry.quote(shortened(item.Doc))
		}
		size += entry.Len()
		if size > maxAnswerBytes && len(entries) > 0 {
			return entries, cursor, nil
		}
		entries, cursor = append(entries, entry.String()), page.NextCursor
		if cursor == "" {
			return entries, "", nil
		}
	}
}

// shortened returns an entry as plain text, without its middle if it is long.
func shortened(doc render.Doc) string {
	limit := maxOtherBytes
	if doc.Type != render.ToolCall && doc.Type != render.Reasoning {
		limit = maxMessageBytes
	}
	whole := console.PlainText(doc)
	if len(whole) <= limit {
		return whole
	}
	// No line break follows the mark, or the cut text could pass for a command or a heading.
	return text.Head(whole, limit*2/3) + " [… the middle is left out …] " + text.Tail(whole, limit/3)
}
