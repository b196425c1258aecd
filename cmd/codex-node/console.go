package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/displaywidth"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/term"

	"codex-node/store/text"
)

// fallbackColumns serves a terminal that was never given a size.
const fallbackColumns = 80

// console is standard output. A fault in writing shows in Flush.
type console struct {
	*bufio.Writer
	columns int // 0 unless it is a terminal
	colour  bool
}

func newConsole(w io.Writer) *console {
	c := &console{Writer: bufio.NewWriterSize(w, 64<<10)}
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		if c.columns, _, _ = term.GetSize(int(file.Fd())); c.columns <= 0 {
			c.columns = fallbackColumns
		}
		c.colour = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && enableColour(file)
	}
	return c
}

func (c *console) isTerminal() bool { return c.columns > 0 }

func (c *console) print(parts ...string) {
	for _, part := range parts {
		_, _ = c.WriteString(part)
	}
}

// ink is the parameter of an ANSI colour sequence.
type ink string

const (
	noInk  ink = ""
	bold   ink = "1"
	faint  ink = "2"
	red    ink = "31"
	green  ink = "32"
	yellow ink = "33"
	cyan   ink = "36"
)

func (c *console) paint(colour ink, s string) string {
	if !c.colour || colour == noInk || s == "" {
		return s
	}
	return "\x1b[" + string(colour) + "m" + s + "\x1b[0m"
}

// printJSONArray prints the values one at a time, since a transcript can be large.
func printJSONArray[T any](c *console, values []T) error {
	c.print("[")
	separator := "\n  "
	for _, v := range values {
		encoded, err := json.Marshal(v, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
		if err != nil {
			return err
		}
		c.print(separator)
		c.printEscaped(encoded)
		separator = ",\n  "
	}
	c.print("\n]\n")
	return c.Flush()
}

// printEscaped prints JSON with the same meaning, and with nothing that could
// steer a terminal. JSON itself escapes only the controls below the space.
func (c *console) printEscaped(encoded []byte) {
	printed := 0
	for i, b := range encoded {
		if b <= '~' {
			continue
		}
		if r, size := utf8.DecodeRune(encoded[i:]); unicode.IsControl(r) || text.IsBidiControl(r) {
			fmt.Fprintf(c, `%s\u%04x`, encoded[printed:i], r)
			printed = i + size
		}
	}
	_, _ = c.Write(encoded[printed:])
}

// safeLine makes a title or path from a Codex home fit to print on one line.
func safeLine(s string) string {
	return text.OneLine(text.WithoutBidi(s), len(s))
}

// padded fills s with spaces to the given number of columns.
func padded(s string, columns int) string {
	return s + strings.Repeat(" ", max(columns-displaywidth.String(s), 0))
}

// clipped shortens s to the given number of columns at its end.
func clipped(s string, columns int) string {
	return displaywidth.TruncateString(s, columns, "…")
}

// clippedPath shortens a path at its start, since its end names it.
func clippedPath(path string, columns int) string {
	excess := displaywidth.String(path) - columns
	if excess <= 0 {
		return path
	}
	for graphemes := displaywidth.StringGraphemes(path); excess >= 0 && graphemes.Next(); {
		excess -= graphemes.Width()
		path = path[len(graphemes.Value()):]
	}
	return "…" + path
}

// withTilde writes a path under the user's home as a shell's prompt does.
func withTilde(path string) string {
	home, err := os.UserHomeDir()
	rest, ok := strings.CutPrefix(path, filepath.Clean(home))
	if err != nil || !ok || rest != "" && !os.IsPathSeparator(rest[0]) {
		return path
	}
	return "~" + rest
}

// relativeTime says how long before now something happened, in one short unit.
func relativeTime(then, now time.Time) string {
	const day = 24 * time.Hour
	switch age := now.Sub(then); {
	case age.Abs() < time.Minute:
		return "just now"
	case age < 0 || age >= 30*day:
		return then.Local().Format(time.DateOnly)
	case age < time.Hour:
		return fmt.Sprintf("%dm ago", age/time.Minute)
	case age < day:
		return fmt.Sprintf("%dh ago", age/time.Hour)
	default:
		return fmt.Sprintf("%dd ago", age/day)
	}
}
