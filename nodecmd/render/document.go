package render

import (
	"regexp"
	"strings"
)

// speakers names who is speaking in each type of entry that has a speaker.
var speakers = map[string]string{UserMessage: "User", AgentMessage: "Codex", Reasoning: "Thinking"}

// Document writes a thread as one Markdown document, for a pull request or an issue.
//
// The title and the user's messages are code, so that they mention nobody and hold
// no markup. The model's Markdown is quoted, so that a fence which it leaves open ends
// with the quote. Successful commands and their output are folded.
func Document(threadTitle string, facts []string, docs []Doc) string {
	var out strings.Builder
	out.WriteString("## ")
	writeCodeSpan(&out, literal(threadTitle).Text)
	for i, fact := range facts {
		if i == 0 {
			out.WriteString(paragraphBreak)
		} else {
			out.WriteString(" · ")
		}
		writeCodeSpan(&out, literal(fact).Text)
	}
	for len(docs) > 0 {
		out.WriteString(paragraphBreak)
		var run Doc
		for len(docs) > 0 && docs[0].Succeeded() {
			run.Blocks = append(run.Blocks, docs[0].Blocks...)
			run.commands += docs[0].commands
			docs = docs[1:]
		}
		if run.Succeeded() {
			writeAll(&out, "<details><summary>", count(run.commands, "command"), "</summary>", paragraphBreak)
			writeFence(&out, "console", run.session())
			writeAll(&out, paragraphBreak, "</details>")
			continue
		}
		docs[0].writeSection(&out)
		docs = docs[1:]
	}
	return out.String() + "\n"
}

func (d Doc) writeSection(out *strings.Builder) {
	if speaker, spoken := speakers[d.Type]; spoken {
		writeAll(out, "**", speaker, "**", paragraphBreak)
	}
	for i, block := range d.Blocks {
		if i > 0 {
			out.WriteString(paragraphBreak)
		}
		switch {
		case block.Kind == Line:
			writeLine(out, block.Spans, func(s string) string { return s })
		case block.Kind == Code:
			writeFence(out, block.Language, block.Text)
		case d.Type == UserMessage:
			writeFence(out, "", strings.Trim(clean(block.Text), "\n"))
		default:
			quoted := withoutHTML(strings.Trim(clean(block.Text), "\n"))
			writeAll(out, "> ", strings.ReplaceAll(quoted, "\n", "\n> "))
		}
	}
}

var (
	fenceLine = regexp.MustCompile("^[ \t]*(```+|~~~+)([^`]*)$")
	// tagOrCode finds the start of a tag or a comment, a word that would mention someone,
	// and what may hold either harmlessly: an escaped character, a code span or an address
	// in angle brackets.
	tagOrCode = regexp.MustCompile("\\\\.|``.+?``|`[^`]+`|<https?://[^ <>]*>|<[a-zA-Z/!?]|(?:^|[\\s(*_])@\\w[\\w/-]*")
)

// withoutHTML escapes the tags outside code, since one that the model left open, such
// as the start of a comment, would hide the rest of the document. It makes code of a word
// such as @types/node, which would notify a stranger.
func withoutHTML(markdown string) string {
	lines := strings.Split(markdown, "\n")
	open := "" // the fence that a line is inside
	for i, line := range lines {
		fence := fenceLine.FindStringSubmatch(line)
		switch {
		case open == "" && fence != nil:
			open = fence[1]
		case open == "":
			lines[i] = tagOrCode.ReplaceAllStringFunc(line, escapeTag)
		case fence != nil && strings.HasPrefix(fence[1], open) && isBlank(fence[2]):
			open = ""
		}
	}
	return strings.Join(lines, "\n")
}

func escapeTag(match string) string {
	if match[0] == '<' && len(match) == len("<a") {
		return `\` + match
	}
	if at := strings.IndexByte(match, '@'); at >= 0 && !strings.ContainsAny(match[:1], "\\`<") {
		return match[:at] + "`" + match[at:] + "`"
	}
	return match
}
