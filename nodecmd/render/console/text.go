package console

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"codex-node/store/text"
)

const ellipsis = "…"

// SafeLine makes text from a Codex home or a Gateway fit to print on one line.
func SafeLine(s string) string {
	return text.OneLine(text.WithoutBidi(s), len(s))
}

var fieldBreaks = strings.NewReplacer("\t", " ", "\n", " ")

// pathField makes a path fit to print between tabs. Unlike SafeLine, it keeps runs of spaces.
func pathField(path string) string {
	return fieldBreaks.Replace(text.WithoutBidi(text.Plain(path)))
}

// Pad fills s with spaces to the given number of columns.
func Pad(s string, columns int) string {
	return s + strings.Repeat(" ", max(columns-ansi.StringWidth(s), 0))
}

// Clip shortens s to the given number of columns at its end.
func Clip(s string, columns int) string {
	return ansi.Truncate(s, columns, ellipsis)
}

// clipPath shortens a path at its start, since its end names it.
func clipPath(path string, columns int) string {
	excess := ansi.StringWidth(path) - columns
	if excess <= 0 {
		return path
	}
	clipped := ansi.TruncateLeft(path, excess+1, ellipsis)
	if ansi.StringWidth(clipped) > columns {
		// The cut fell inside a wide character, which TruncateLeft keeps.
		return ansi.TruncateLeft(path, excess+2, ellipsis)
	}
	return clipped
}

// WithTilde writes a path under the user's home as a shell's prompt does.
func WithTilde(path string) string {
	home, err := os.UserHomeDir()
	if err != nil {
		return path
	}
	rest, ok := strings.CutPrefix(path, filepath.Clean(home))
	if !ok {
		return path
	}
	if rest != "" && !os.IsPathSeparator(rest[0]) {
		return path // another folder, whose name only starts like the home's
	}
	return "~" + rest
}

// RelativeTime says how long before now something happened, in one short unit.
func RelativeTime(then, now time.Time) string {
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
