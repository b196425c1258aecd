package render

import (
	"slices"
	"strconv"
	"strings"

	"codex-node/store/paths"
	"codex-node/store/rawjson"
)

// minDiffBytes is the least that is worth showing of a diff. Where a change
// touches so many files that each would get less, only the paths are shown.
const minDiffBytes = 160

type change struct {
	kind, path, movedTo, diff string
}

func fileChange(d *Doc, item rawjson.Object) {
	var changes []change
	for entry := range listOf(item.Get("changes")) {
		changes = append(changes, parseChange(d.folder, entry))
	}
	status := outcome(item)
	if status != nil || len(changes) == 0 {
		d.line(phrase(title("Change to "+count(len(changes), "file"))), status)
	}
	share := diffLimit(changes)
	for _, c := range changes {
		heading := slices.Concat(phrase(title(c.verb(status == nil)), literal(c.path)), labelled("to", c.movedTo))
		d.line(heading, countSpans(c.lineCounts()))
		if share.bytes >= minDiffBytes {
			d.code("diff", c.diff, share)
		}
	}
	if share.bytes < minDiffBytes {
		d.line(phrase(words("(diffs omitted: too many files)")))
	}
	d.section("Error", func() { d.failure(item.Get("error")) })
}

func parseChange(folder string, entry rawjson.Value) change {
	fields := entry.Object()
	kind := fields.Get("kind")
	details := kind.Object()
	c := change{
		kind:    textOf(details.Get("type").Or(kind)),
		path:    field(fields, "path"),
		movedTo: textOf(details.Get("move_path").Or(details.Get("movePath"))),
		diff:    field(fields, "diff"),
	}
	if fields == nil {
		c.path = textOf(entry)
	}
	// For a new or deleted file Codex records the content, not a diff.
	switch c.kind {
	case "add":
		c.diff = prefixLines("+", c.diff)
	case "delete":
		c.diff = prefixLines("-", c.diff)
	default:
		c.diff = strings.TrimSuffix(c.diff, "\n\nMoved to: "+c.movedTo)
	}
	c.path, c.movedTo = paths.Relative(folder, c.path), paths.Relative(folder, c.movedTo)
	return c
}

func prefixLines(sign, content string) string {
	if content == "" {
		return ""
	}
	return sign + strings.ReplaceAll(strings.TrimSuffix(content, "\n"), "\n", "\n"+sign)
}

// verb is in the past only for a change that was made.
func (c change) verb(done bool) string {
	proposed, made := "Edit", "Edited"
	switch {
	case c.kind == "add":
		proposed, made = "Add", "Added"
	case c.kind == "delete":
		proposed, made = "Delete", "Deleted"
	case c.movedTo != "":
		proposed, made = "Move", "Moved"
	}
	if done {
		return made
	}
	return proposed
}

func (c change) lineCounts() (added, removed int) {
	hunks := "\n" + c.diff
	if strings.HasPrefix(c.diff, "--- ") && c.kind != "delete" {
		_, hunks, _ = strings.Cut(hunks, "\n@@") // past the lines that name the file
	}
	return strings.Count(hunks, "\n+"), strings.Count(hunks, "\n-")
}

func countSpans(added, removed int) (counts []Span) {
	if added > 0 {
		counts = append(counts, words("+"+strconv.Itoa(added)))
	}
	if removed > 0 {
		counts = append(counts, words("-"+strconv.Itoa(removed)))
	}
	return counts
}

// diffLimit is how much of each diff is shown. What the paths and the small diffs
// leave of patchLimit is split among the large ones.
func diffLimit(changes []change) limit {
	const headingBytes = 64 // of our words and the fence around each diff
	left, sizes := patchLimit.bytes, make([]int, len(changes))
	for i, c := range changes {
		left -= len(c.path) + len(c.movedTo) + headingBytes
		sizes[i] = len(c.diff)
	}
	return limit{bytes: min(rawjson.FairShare(sizes, left), patchLimit.bytes), lines: patchLimit.lines}
}
