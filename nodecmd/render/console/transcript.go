package console

import (
	"bufio"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"codex-node/nodecmd/catalog"
	"codex-node/nodecmd/render"
	"codex-node/store/text"
)

// Only our own words start a line. Whatever the transcript holds comes after one
// of these margins, so that it cannot pass for a heading or a command.
const (
	indent        = "  "
	bullet        = "• "
	codeMargin    = "  │ "
	commandMargin = "$ "
	continuation  = "> "
)

const (
	// minTextColumns is the least room that text gets, however narrow the terminal.
	minTextColumns = 8
	tabSpaces      = "    "
)

var speakers = map[string]styledText{
	render.UserMessage:  {bold(Cyan), "You"},
	render.AgentMessage: {bold(Green), "Codex"},
	render.Reasoning:    {Faint, "Thinking"},
}

var spanStyles = map[render.Style]Style{
	render.Words:   Faint,
	render.Title:   Bold,
	render.Alert:   bold(Red),
	render.Literal: Plain,
}

var diffStyles = map[byte]Style{'+': Green, '-': Red, '@': Cyan}

// PrintHeading tells a terminal what a transcript is of.
func (c *Console) PrintHeading(thread catalog.Description, now time.Time) {
	c.printLine("", Bold, Clip(thread.Mark()+Title(thread.Row), c.columns))
	facts := []string{WithTilde(thread.Cwd), thread.GitBranch, thread.Model, statusWords(thread.Row), RelativeTime(LastActivity(thread.Row), now)}
	facts = slices.DeleteFunc(facts, func(fact string) bool { return fact == "" })
	margin := ""
	for _, line := range c.wrapWords(SafeLine(strings.Join(facts, " · ")), indent) {
		c.printLine(margin, Faint, line)
		margin = indent
	}
	c.previous = &render.Doc{}
}

// PrintTranscript prints items after any that it has printed before, with an empty line
// between them. Successful commands that follow each other have none.
func (c *Console) PrintTranscript(items []render.Doc) {
	for _, item := range items {
		inRun := c.previous != nil && c.previous.Succeeded() && item.Succeeded()
		if c.previous != nil && !inRun {
			c.Print("\n")
		}
		c.printItem(item)
		c.previous = &item
	}
}

// ShowRunning puts an action that has not ended on a terminal's last line, until
// [Console.HideRunning] erases it. Other output gets nothing.
func (c *Console) ShowRunning(action render.Doc) {
	if !c.colour {
		return
	}
	first, _, _ := strings.Cut(PlainText(action), "\n")
	// The last column stays free, or some terminals would move to the next line.
	c.Print(c.Styled(Faint, Clip("running: "+SafeLine(strings.TrimPrefix(first, bullet)), c.columns-1)))
}

// HideRunning erases the line of [Console.ShowRunning].
func (c *Console) HideRunning() {
	if c.colour {
		c.Print("\r", ansi.EraseLineRight)
	}
}

// PlainText returns an item as it is printed in a pipe, without the last line feed.
func PlainText(doc render.Doc) string {
	var out strings.Builder
	c := &Console{out: bufio.NewWriter(&out)}
	c.printItem(doc)
	_ = c.Flush() // a Builder never fails
	return strings.TrimSuffix(out.String(), "\n")
}

func (c *Console) printItem(doc render.Doc) {
	speaker, spoken := speakers[doc.Type]
	if spoken {
		c.Print(c.Styled(speaker.style, speaker.text), "\n")
	}
	for i, block := range doc.Blocks {
		switch block.Kind {
		case render.Line:
			isHeading := i == 0 || block.Spans[0].Style == render.Title
			if isHeading && !spoken {
				c.printSpans(bullet, block.Spans)
			} else {
				c.printSpans(indent, block.Spans)
			}
		case render.Code:
			if block.Language == "sh" {
				c.printCommand(block.Text)
			} else {
				c.printCode(block)
			}
		case render.Prose:
			style := Plain
			if doc.Type == render.Reasoning {
				style = Faint
			}
			c.printProse(block.Text, style)
		}
	}
}

func (c *Console) printSpans(margin string, spans []render.Span) {
	var parts []string
	for _, span := range spans {
		parts = append(parts, c.Styled(spanStyles[span.Style], span.Text))
	}
	for _, line := range c.wrapWords(strings.Join(parts, " "), margin) {
		c.printLine(margin, Plain, line)
		margin = indent
	}
}

// printProse prints Markdown as it was written.
func (c *Console) printProse(markdown string, style Style) {
	markdown = text.WithoutBidi(text.Plain(markdown))
	for paragraph := range strings.SplitSeq(strings.Trim(markdown, "\n"), "\n") {
		for _, line := range c.wrapWords(paragraph, indent) {
			c.printLine(indent, style, line)
		}
	}
}

func (c *Console) printCommand(command string) {
	margin := commandMargin
	for source := range strings.SplitSeq(command, "\n") {
		for _, line := range c.wrapExactly(source, margin) {
			c.printLine(margin, Bold, line)
			margin = indent
		}
		margin = continuation
	}
}

func (c *Console) printCode(block render.Block) {
	for source := range strings.SplitSeq(block.Text, "\n") {
		style := Plain
		if block.Language == "diff" && source != "" {
			style = diffStyles[source[0]]
		}
		for _, line := range c.wrapExactly(source, codeMargin) {
			c.printLine(codeMargin, style, line)
		}
	}
}

func (c *Console) printLine(margin string, style Style, line string) {
	marginStyle := Plain
	if margin == codeMargin {
		marginStyle = Faint
	}
	if line == "" {
		margin = strings.TrimRight(margin, " ")
	}
	c.Print(c.Styled(marginStyle, margin), c.Styled(style, line), "\n")
}

// wrapWords breaks a line between words, to fit a terminal after the margin.
func (c *Console) wrapWords(line, margin string) []string {
	if !c.IsTerminal() {
		return []string{line}
	}
	line = strings.ReplaceAll(line, "\t", tabSpaces)
	// Wrap can leave a line too long, after a run of spaces or hyphens. The terminal
	// would then break it, and start the rest without a margin.
	return c.wrapExactly(ansi.Wrap(line, c.textColumns(margin), ""), margin)
}

// wrapExactly breaks a line at the terminal's edge, and keeps every space. It is
// for commands and their output, in which spaces and hyphens have a meaning.
func (c *Console) wrapExactly(line, margin string) []string {
	if !c.IsTerminal() {
		return []string{line}
	}
	line = strings.ReplaceAll(line, "\t", tabSpaces)
	return strings.Split(ansi.Hardwrap(line, c.textColumns(margin), true), "\n")
}

func (c *Console) textColumns(margin string) int {
	return max(c.columns-ansi.StringWidth(margin), minTextColumns)
}
