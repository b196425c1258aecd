package render

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store/rawjson"
	"codex-node/store/text"
)

// Doc is one item, laid out. It has at least one block.
type Doc struct {
	ID     string  `json:"id"`
	Type   string  `json:"type"` // a transcript type
	Blocks []Block `json:"-"`

	folder string // the thread's, or empty
	// commands is how many successful commands the blocks show. If there are any,
	// the blocks show nothing else.
	commands int
	// unfinished says that the item's action has not ended yet.
	unfinished bool
	// empty says that the item has nothing to tell, and the blocks say only that.
	empty bool
}

// Succeeded reports whether the Doc shows successful commands, which [Join] takes.
func (d Doc) Succeeded() bool { return d.commands > 0 }

// Unfinished reports whether the item's action has not ended yet.
func (d Doc) Unfinished() bool { return d.unfinished }

// Empty reports whether the item has nothing to tell: it is reasoning with no words, or
// ends a completed turn of which nothing more is known.
func (d Doc) Empty() bool { return d.empty }

// Block is a paragraph of a Doc.
type Block struct {
	Kind     BlockKind
	Spans    []Span // of a Line
	Text     string // of Code and Prose
	Language string // of Code: "sh", "diff", "json" or ""
}

// BlockKind says whose words a block holds.
type BlockKind int

const (
	// Line is one line in our own words, which may quote a tool's.
	Line BlockKind = iota
	// Code is a tool's text, free of control characters but for tab and line feed.
	Code
	// Prose is Markdown exactly as the user or the model wrote it. It comes last
	// in its Doc, or has its open fence closed, so that it cannot take in a block of ours.
	Prose
)

// Span is a part of a Line. Spans are shown with a space between them.
type Span struct {
	Style Style
	Text  string
}

// Style says how a span is shown.
type Style int

const (
	// Words are our own.
	Words Style = iota
	// Title names what happened.
	Title
	// Alert says that it went wrong.
	Alert
	// Literal is a tool's text, on one line and free of control characters.
	Literal
)

const (
	// maxLiteralBytes is Linux's longest path, so that every path is shown whole.
	maxLiteralBytes = 4096
	// maxIndentedBytes and maxIndentedContainers bound the JSON that gets
	// indented, since indentation grows with the square of the nesting.
	maxIndentedBytes      = 16 << 10
	maxIndentedContainers = 200
	// maxUnindentedBytes is JSON short enough to read on one line.
	maxUnindentedBytes = 72
)

var separator = words("·")

func words(s string) Span { return Span{Words, s} }
func title(s string) Span { return Span{Title, s} }
func alert(s string) Span { return Span{Alert, s} }

func literal(s string) Span {
	if len(s) > maxLiteralBytes {
		s = text.Head(s, maxLiteralBytes) + ellipsis
	}
	s = strings.ReplaceAll(clean(s), "\n", " ")
	if isBlank(s) {
		return Span{}
	}
	return Span{Literal, s}
}

// clean removes from a tool's text the characters that could hide or reorder parts of it.
func clean(s string) string {
	s = text.WithoutBidi(text.Plain(s))
	// The Control UI starts a new line at Unicode's line and paragraph separators.
	s = strings.ReplaceAll(s, "\u2028", "\n")
	return strings.ReplaceAll(s, "\u2029", "\n")
}

// labelled gives a label and its value, or nothing when the value is blank.
func labelled(label, s string) []Span {
	if span := literal(s); span.Text != "" {
		return []Span{words(label), span}
	}
	return nil
}

// phrase groups spans that belong together on a line.
func phrase(spans ...Span) []Span { return spans }

// line adds the phrases with a dot between them, leaving out whatever is empty.
func (d *Doc) line(phrases ...[]Span) {
	var spans []Span
	for _, phrase := range phrases {
		phrase = slices.DeleteFunc(phrase, func(s Span) bool { return s.Text == "" })
		if len(spans) > 0 && len(phrase) > 0 {
			spans = append(spans, separator)
		}
		spans = append(spans, phrase...)
	}
	if len(spans) > 0 {
		d.Blocks = append(d.Blocks, Block{Kind: Line, Spans: spans})
	}
}

// code adds a tool's text, unless that is blank.
func (d *Doc) code(language, s string, limit limit) {
	s = strings.TrimRight(limit.fit(s), "\n")
	if !isBlank(s) {
		d.Blocks = append(d.Blocks, Block{Kind: Code, Language: language, Text: s})
	}
}

// data adds a free-form value: a string as its text, anything else as JSON.
func (d *Doc) data(v rawjson.Value) {
	switch {
	case v.IsNull(), string(v) == "{}", string(v) == "[]":
	case v.IsString():
		d.code("", textOf(v), outputLimit)
	default:
		d.code("json", textOf(indented(v)), outputLimit)
	}
}

func indented(v rawjson.Value) rawjson.Value {
	if len(v) <= maxUnindentedBytes || len(v) > maxIndentedBytes {
		return v
	}
	containers := bytes.Count(v, []byte("[")) + bytes.Count(v, []byte("{"))
	if containers > maxIndentedContainers {
		return v
	}
	formatted, err := jsontext.AppendFormat(nil, []byte(v), lenient, jsontext.WithIndent("  "))
	if err != nil {
		return v
	}
	return formatted
}

// prose ends the Doc with the user's or the model's Markdown. If that is blank
// and the Doc would be too, it says whenBlank.
func (d *Doc) prose(s, whenBlank string) {
	switch {
	case !isBlank(s):
		d.Blocks = append(d.Blocks, Block{Kind: Prose, Text: s})
	case len(d.Blocks) == 0:
		d.line(phrase(words(whenBlank)))
	}
}

// outcome says how an action ended, unless it simply completed.
func outcome(item rawjson.Object) []Span {
	switch status := field(item, "status"); status {
	case "", "completed":
		if field(item, "success") == "false" {
			return phrase(alert("failed"))
		}
		return nil
	case "failed", "declined", "interrupted":
		return phrase(alert(status))
	case "inProgress":
		return phrase(words("not finished"))
	default:
		return labelled("status", status)
	}
}

// duration says how long an action took, unless that was under a second.
func duration(item rawjson.Object) []Span {
	ms, ok := item.Get("durationMs").Float()
	switch {
	case !ok || ms < 0 || ms > float64(time.Duration(1<<62).Milliseconds()):
		return labelled("duration", field(item, "durationMs"))
	case ms < 1000:
		return nil
	case ms < 59_950: // any more would round to 60.0 s
		return phrase(words(strconv.FormatFloat(ms/1000, 'f', 1, 64) + " s"))
	}
	seconds := int64(ms+500) / 1000
	if seconds < 3600 {
		return phrase(words(fmt.Sprintf("%d min %d s", seconds/60, seconds%60)))
	}
	return phrase(words(fmt.Sprintf("%d h %d min", seconds/3600, seconds/60%60)))
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
