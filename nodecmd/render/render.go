// Package render turns one Codex item, in the app-server's JSON, into something
// a person can read.
//
// [Item] lays an item out as a [Doc], which knows nothing of markup. The sidebar
// gets that as Markdown; the show command prints the same Doc to a terminal. Any
// input gives a Doc that says something: an unknown type is shown by its fields,
// and a field of an unexpected type as its JSON.
package render

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store/rawjson"
)

// The transcript types. There is no toolResult, which the Control UI cuts at 500
// characters even in the middle of a fence.
const (
	UserMessage  = "userMessage"
	AgentMessage = "agentMessage"
	Reasoning    = "reasoning"
	ToolCall     = "toolCall"
	Other        = "other"
)

// Entry is a rendered item.
type Entry struct {
	Doc
	// Text is the Doc as Markdown, in valid UTF-8. It is never blank, and at most 512 KiB.
	Text string `json:"text"`
	// Truncated says that Text lacks its end. A marked gap within it does not count.
	Truncated bool `json:"truncated,omitzero"`
}

// Item renders one item. The Entry keeps no reference to raw.
func Item(raw jsontext.Value) Entry { return ItemIn("", raw) }

// ItemIn is like Item, and shows the paths under a folder relative to it.
func ItemIn(folder string, raw jsontext.Value) Entry { return layOut(folder, raw).entry() }

// Repeats reports whether d is an unfinished action whose command, diff or question
// the item of a turn's progress has too, word for word.
func (d Doc) Repeats(progress Entry) bool {
	if !d.unfinished {
		return false
	}
	isBreak := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	shown := strings.FieldsFunc(progress.Text, isBreak)
	found := false
	for _, block := range d.Blocks {
		for word := range strings.FieldsFuncSeq(block.body(), isBreak) {
			at := slices.Index(shown, word)
			if at < 0 {
				return false
			}
			shown, found = shown[at+1:], true
		}
	}
	return found
}

// body returns a block's text, or what a line quotes unless the line is a heading.
func (b Block) body() string {
	if b.Kind != Line || b.Spans[0].Style == Title {
		return b.Text
	}
	var quoted []string
	for _, span := range b.Spans {
		if span.Style == Literal {
			quoted = append(quoted, span.Text)
		}
	}
	return strings.Join(quoted, " ")
}

func (d Doc) entry() Entry {
	markdown, truncated := d.markdown()
	return Entry{Doc: d, Text: markdown, Truncated: truncated}
}

func layOut(folder string, raw jsontext.Value) Doc {
	item := rawjson.Value(bytes.TrimSpace(raw)).Object()
	doc := Doc{ID: field(item, "id"), Type: Other, folder: folder}
	if kind, known := kinds[field(item, "type")]; known {
		doc.Type = kind.transcriptType
		kind.layOut(&doc, item)
	} else {
		unknownItem(&doc, item)
	}
	doc.unfinished = item.Get("status").Is("inProgress")
	if doc.Type == Reasoning {
		doc.empty = doc.Blocks[0].Kind != Prose
	}
	return doc
}

var kinds = map[string]struct {
	transcriptType string
	layOut         func(*Doc, rawjson.Object)
}{
	"userMessage":         {UserMessage, userMessage},
	"agentMessage":        {AgentMessage, agentMessage},
	"reasoning":           {Reasoning, reasoning},
	"commandExecution":    {ToolCall, commandExecution},
	"fileChange":          {ToolCall, fileChange},
	"mcpToolCall":         {ToolCall, mcpToolCall},
	"dynamicToolCall":     {ToolCall, dynamicToolCall},
	"collabAgentToolCall": {ToolCall, collabAgentToolCall},
	"webSearch":           {ToolCall, webSearch},
	"imageView":           {ToolCall, imageView},
	"imageGeneration":     {ToolCall, imageGeneration},
	"functionCallOutput":  {Other, functionCallOutput},
	"script":              {ToolCall, script},
	"question":            {Other, question},
	"checklist":           {Other, checklist},
	"goal":                {Other, goal},
	"plan":                {Other, plan},
	"enteredReviewMode":   {Other, enteredReviewMode},
	"exitedReviewMode":    {Other, exitedReviewMode},
	"contextCompaction":   {Other, contextCompaction},
	"hookPrompt":          {Other, hookPrompt},
	"subAgentActivity":    {Other, subAgentActivity},
	"sleep":               {Other, sleep},
	"error":               {Other, recordedError},
	endingType:            {Other, turnEnding},
}
