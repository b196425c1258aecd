// Package console lays out threads, transcripts and reports for standard output.
//
// In a terminal it wraps and colours; in a pipe it does neither. What comes from a
// Codex home can never steer the terminal, nor pass for a heading or a command.
package console

import (
	"bufio"
	"io"
	"os"

	"golang.org/x/term"

	"codex-node/nodecmd/render"
)

// fallbackColumns serves a terminal that was never given a size.
const fallbackColumns = 80

// Console is buffered output. An error in writing is returned by Flush.
type Console struct {
	out     *bufio.Writer
	columns int // 0 unless it is a terminal
	colour  bool
	// previous is the last item of a transcript that was printed.
	previous *render.Doc
}

// New returns a console that suits what w is.
func New(w io.Writer) *Console {
	c := &Console{out: bufio.NewWriterSize(w, 64<<10)}
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return c
	}
	c.columns, _, _ = term.GetSize(int(file.Fd()))
	if c.columns <= 0 {
		c.columns = fallbackColumns
	}
	c.colour = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && enableColour(file)
	return c
}

// IsTerminal reports whether the output goes to a terminal.
func (c *Console) IsTerminal() bool { return c.columns > 0 }

// Print writes the parts as they are.
func (c *Console) Print(parts ...string) {
	for _, part := range parts {
		_, _ = c.out.WriteString(part)
	}
}

// Flush writes what is buffered, and returns the first error in writing.
func (c *Console) Flush() error { return c.out.Flush() }

// Style is the parameter of an ANSI colour sequence.
type Style string

// The styles in use.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Faint  Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

func bold(colour Style) Style { return Bold + ";" + colour }

// Styled returns s in a style, if the output takes colour.
func (c *Console) Styled(style Style, s string) string {
	if !c.colour || style == Plain || s == "" {
		return s
	}
	return "\x1b[" + string(style) + "m" + s + "\x1b[0m"
}

// styledText is text with the style to print it in.
type styledText struct {
	style Style
	text  string
}
