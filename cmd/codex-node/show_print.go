package main

import (
	"strings"

	"github.com/clipperhouse/displaywidth"

	"codex-node/nodecmd/catalog"
	"codex-node/nodecmd/render"
	"codex-node/store/text"
)

// Only our own words start a line. Whatever the transcript holds comes after one
// of these margins, so that it cannot pass for a heading or a command.
const (
	indent        = "  "
	codeMargin    = "  │ "
	commandMargin = "$ "
	continuation  = "> "
	// minTextColumns keeps a line moving in an absurdly narrow terminal.
	minTextColumns = 8
	tabSpaces      = "    "
)

// run is a stretch of a line in one colour.
type run struct {
	ink  ink
	text string
}

var speakers = map[string]run{
	render.UserMessage:  {bold + ";" + cyan, "You"},
	render.AgentMessage: {bold + ";" + green, "Codex"},
	render.Reasoning:    {faint, "Thinking"},
}

var spanInks = map[render.Style]ink{
	render.Words:   faint,
	render.Title:   bold,
	render.Alert:   bold + ";" + red,
	render.Literal: noInk,
}

var diffInks = map[byte]ink{'+': green, '-': red, '@': cyan}

func (c *console) printTranscript(items []catalog.TranscriptItem) {
	for i, item := range items {
		if i > 0 {
			c.print("\n")
		}
		c.printItem(item.Doc)
	}
}

func (c *console) printItem(doc render.Doc) {
	speaker, spoken := speakers[doc.Type]
	if spoken {
		c.print(c.paint(speaker.ink, speaker.text), "\n")
	}
	for i, block := range doc.Blocks {
		switch block.Kind {
		case render.Line:
			margin := indent
			if !spoken && (i == 0 || block.Spans[0].Style == render.Title) {
				margin = "• "
			}
			runs := make([]run, 0, 2*len(block.Spans))
			for _, span := range block.Spans {
				runs = append(runs, run{noInk, " "}, run{spanInks[span.Style], span.Text})
			}
			c.printWrapped(margin, indent, runs[1:]...)
		case render.Code:
			c.printCode(block)
		case render.Prose:
			c.printProse(block.Text, doc.Type == render.Reasoning)
		}
	}
}

func (c *console) printCode(block render.Block) {
	isCommand := block.Language == "sh"
	margin := commandMargin
	for line := range strings.SplitSeq(block.Text, "\n") {
		switch {
		case isCommand:
			c.printWrapped(margin, indent, run{bold, line})
			margin = continuation
		case block.Language == "diff" && line != "":
			c.printWrapped(codeMargin, codeMargin, run{diffInks[line[0]], line})
		default:
			c.printWrapped(codeMargin, codeMargin, run{noInk, line})
		}
	}
}

// printProse prints Markdown as it was written.
func (c *console) printProse(markdown string, isAside bool) {
	colour := noInk
	if isAside {
		colour = faint
	}
	for line := range strings.SplitSeq(strings.Trim(text.WithoutBidi(text.Plain(markdown)), "\n"), "\n") {
		c.printWrapped(indent, indent, run{colour, line})
	}
}

// printWrapped prints one line after a margin. In a terminal it breaks the line
// to fit, between words where it can, and goes on after the hanging margin.
func (c *console) printWrapped(margin, hanging string, runs ...run) {
	var whole string
	for i := range runs {
		if c.isTerminal() {
			runs[i].text = strings.ReplaceAll(runs[i].text, "\t", tabSpaces)
		}
		whole += runs[i].text
	}
	if whole == "" {
		margin = strings.TrimRight(margin, " ")
	}
	for {
		end := len(whole)
		if c.isTerminal() {
			end = lineEnd(whole, max(c.columns-displaywidth.String(margin), minTextColumns))
		}
		if margin == codeMargin || margin+" " == codeMargin {
			margin = c.paint(faint, margin)
		}
		c.print(margin)
		for whole = whole[end:]; end > 0; {
			n := min(end, len(runs[0].text))
			c.print(c.paint(runs[0].ink, runs[0].text[:n]))
			if runs[0].text, end = runs[0].text[n:], end-n; runs[0].text == "" {
				runs = runs[1:]
			}
		}
		c.print("\n")
		if margin = hanging; whole == "" {
			return
		}
	}
}

// lineEnd returns how many bytes of s go on a line of the given columns. It breaks
// after a space, unless that would leave more than half of the line empty.
func lineEnd(s string, columns int) int {
	if len(s) <= columns { // no character is wider than it is long
		return len(s)
	}
	end, afterSpace, used := 0, 0, 0
	for graphemes := displaywidth.StringGraphemes(s); graphemes.Next(); {
		if used += graphemes.Width(); used > columns {
			if afterSpace > 0 {
				return afterSpace
			}
			break
		}
		if end += len(graphemes.Value()); graphemes.Value() == " " && used > columns/2 {
			afterSpace = end
		}
	}
	return end
}
