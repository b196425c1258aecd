package render

import (
	"slices"
	"strconv"
	"strings"

	"codex-node/store/rawjson"
)

// minDiffBytes is the least that is worth showing of a diff. Where a change
// touches so many files that each would get less, only the paths are shown.
const minDiffBytes = 160

var commandSources = map[string]string{
	"userShell":              "run by the user",
	"unifiedExecInteraction": "input to a running command",
}

func commandExecution(d *Doc, item rawjson.Object) {
	d.code("sh", commandLine(item.Get("command")), commandLimit)
	if len(d.Blocks) == 0 {
		d.line(phrase(title("Shell command")))
	}
	source := phrase(words(commandSources[field(item, "source")]))
	d.line(outcome(item), exitCode(item.Get("exitCode")), duration(item), source)
	d.code("", field(item, "aggregatedOutput"), outputLimit)
	d.failure(item.Get("error"))
}

// commandLine also takes the list of arguments that older records hold.
func commandLine(command rawjson.Value) string {
	var args []string
	for arg := range listOf(command) {
		args = append(args, textOf(arg))
	}
	return strings.Join(args, " ")
}

func exitCode(code rawjson.Value) []Span {
	if _, isNumber := code.Float(); isNumber && len(code) <= len("-2147483648") {
		return phrase(words("exit code " + string(code)))
	}
	return labelled("exit code", textOf(code))
}

type change struct {
	kind, path, movedTo, diff string
}

func fileChange(d *Doc, item rawjson.Object) {
	var changes []change
	for entry := range listOf(item.Get("changes")) {
		changes = append(changes, parseChange(entry))
	}
	status := outcome(item)
	if status != nil || len(changes) == 0 {
		d.line(phrase(title("Change to "+count(len(changes), "file"))), status)
	}
	share := diffLimit(changes)
	for _, c := range changes {
		heading := slices.Concat(phrase(title(c.verb(status == nil)), literal(c.path)), labelled("to", c.movedTo))
		d.line(heading, c.lineCounts())
		if share.bytes >= minDiffBytes {
			d.code("diff", c.diff, share)
		}
	}
	if share.bytes < minDiffBytes {
		d.line(phrase(words("(diffs omitted: too many files)")))
	}
	d.section("Error", func() { d.failure(item.Get("error")) })
}

func parseChange(entry rawjson.Value) change {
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

func (c change) lineCounts() (counts []Span) {
	hunks := "\n" + c.diff
	if strings.HasPrefix(c.diff, "--- ") && c.kind != "delete" {
		_, hunks, _ = strings.Cut(hunks, "\n@@") // past the lines that name the file
	}
	for _, sign := range [...]string{"+", "-"} {
		if n := strings.Count(hunks, "\n"+sign); n > 0 {
			counts = append(counts, words(sign+strconv.Itoa(n)))
		}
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
