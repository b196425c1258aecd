package render

import (
	"cmp"
	"strings"

	"codex-node/store/text"
)

// The Gateway's limits on an item's text, in bytes of UTF-8.
const (
	maxTextBytes     = 512 << 10
	maxUserTextBytes = 64 << 10
)

const (
	ellipsis       = "…"
	paragraphBreak = "\n\n"
	minFence       = 3
)

// markdown writes the Doc so that a tool's text can only ever be code: in a span
// or a fence whose delimiter is longer than any run of backticks inside.
func (d Doc) markdown() (s string, truncated bool) {
	limit := maxTextBytes
	if d.Type == UserMessage {
		limit = maxUserTextBytes
	}
	if only := d.Blocks[0]; len(d.Blocks) == 1 && only.Kind == Prose && len(only.Text) <= limit {
		return only.Text, false
	}
	if d.Succeeded() {
		return d.commandsMarkdown(), false
	}
	var out strings.Builder
	out.Grow(min(d.sizeHint(), limit))
	for i, block := range d.Blocks {
		if i > 0 {
			out.WriteString(paragraphBreak)
		}
		start := out.Len()
		switch block.Kind {
		case Line:
			writeLine(&out, block.Spans, unlinkable)
		case Code:
			writeFence(&out, block.Language, block.Text)
		case Prose:
			out.WriteString(text.Head(block.Text, limit))
			if start+len(block.Text) > limit {
				return text.Head(out.String(), limit-len(ellipsis)) + ellipsis, true
			}
			continue
		}
		// Half a code span would be read as Markdown, so these blocks go whole.
		if out.Len()+len(paragraphBreak+ellipsis) > limit {
			return out.String()[:start] + ellipsis, true
		}
	}
	return out.String(), false
}

func (d Doc) sizeHint() (size int) {
	const markupPerBlock = 48
	for _, block := range d.Blocks {
		size += len(block.Text) + markupPerBlock
	}
	return size
}

// writeLine passes each Literal through quote.
func writeLine(out *strings.Builder, spans []Span, quote func(string) string) {
	for i, span := range spans {
		if i > 0 {
			out.WriteByte(' ')
		}
		switch span.Style {
		case Words:
			out.WriteString(span.Text)
		case Title, Alert:
			writeAll(out, "**", span.Text, "**")
		case Literal:
			writeCodeSpan(out, quote(span.Text))
		}
	}
}

// unlinkable quotes what could be a path, a URL or a session key. The Control UI
// turns a code span that holds just one of those into a link, and shows only its
// last part.
func unlinkable(s string) string {
	if strings.ContainsAny(s, `/\.:`) {
		return `"` + s + `"`
	}
	return s
}

func writeCodeSpan(out *strings.Builder, code string) {
	ticks, pad := backticksFor(code, 1), ""
	if len(strings.Trim(code, "` ")) < len(code) {
		pad = " " // Markdown takes one off each end
	}
	writeAll(out, ticks, pad, code, pad, ticks)
}

// writeFence always names a language, or the Control UI would guess one and
// colour plain output as a program.
func writeFence(out *strings.Builder, language, code string) {
	ticks := backticksFor(code, minFence)
	writeAll(out, ticks, cmp.Or(language, "text"), "\n", code, "\n", ticks)
}

func writeAll(out *strings.Builder, parts ...string) {
	for _, part := range parts {
		out.WriteString(part)
	}
}

// backticksFor returns a run of backticks, at least least long, that s cannot close.
func backticksFor(s string, least int) string {
	for {
		start := strings.IndexByte(s, '`')
		if start < 0 {
			return strings.Repeat("`", least)
		}
		rest := strings.TrimLeft(s[start:], "`")
		least, s = max(least, len(s)-start-len(rest)+1), rest
	}
}

// CodeSpan returns Markdown that shows one line of text as it is.
func CodeSpan(line string) string {
	var out strings.Builder
	writeCodeSpan(&out, line)
	return out.String()
}
