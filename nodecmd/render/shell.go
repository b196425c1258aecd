package render

import (
	"slices"
	"strconv"
	"strings"
)

// minDiffRoomBytes is the least that is worth showing of a diff. Where a change
// touches so many files that each would get less, only the paths are shown.
const minDiffRoomBytes = 160

var commandSources = map[string]string{
	"userShell":              "run by the user",
	"unifiedExecInteraction": "input to a running command",
}

func commandExecution(d *Doc, item object) {
	d.code("sh", commandLine(item.get("command")), commandRoom)
	if len(d.Blocks) == 0 {
		d.line(phrase(title("Shell command")))
	}
	source := phrase(words(commandSources[item.text("source")]))
	d.line(outcome(item), exitCode(item.get("exitCode")), duration(item), source)
	d.code("", item.text("aggregatedOutput"), outputRoom)
	d.failure(item.get("error"))
}

// commandLine also takes the list of arguments that older records hold.
func commandLine(command value) string {
	var args []string
	for arg := range command.list() {
		args = append(args, arg.text())
	}
	return strings.Join(args, " ")
}

func exitCode(code value) []Span {
	if _, isNumber := code.number(); isNumber && len(code) <= len("-2147483648") {
		return phrase(words("exit code " + string(code)))
	}
	return labelled("exit code", code.text())
}

type change struct {
	kind, path, movedTo, diff string
}

func fileChange(d *Doc, item object) {
	var changes []change
	for entry := range item.get("changes").list() {
		changes = append(changes, parseChange(entry))
	}
	status := outcome(item)
	if status != nil || len(changes) == 0 {
		d.line(phrase(title("Change to "+count(len(changes), "file"))), status)
	}
	share := diffShare(changes)
	for _, c := range changes {
		heading := slices.Concat(phrase(title(c.verb(status == nil)), literal(c.path)), labelled("to", c.movedTo))
		d.line(heading, c.lineCounts())
		if share.bytes >= minDiffRoomBytes {
			d.code("diff", c.diff, share)
		}
	}
	if share.bytes < minDiffRoomBytes {
		d.line(phrase(words("(diffs omitted: too many files)")))
	}
	d.section("Error", func() { d.failure(item.get("error")) })
}

func parseChange(entry value) change {
	fields := entry.object()
	kind := fields.get("kind")
	details := kind.object()
	c := change{
		kind:    kind.or(details.get("type")).text(),
		path:    fields.text("path"),
		movedTo: details.first("move_path", "movePath").text(),
		diff:    fields.text("diff"),
	}
	if fields == nil {
		c.path = entry.text()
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

// diffShare is the most room that each diff can have. What the paths and the
// small diffs leave of patchRoom is split among the large ones.
func diffShare(changes []change) room {
	const wordsPerChange = 64 // bytes, with the fence
	left, sizes := patchRoom.bytes, make([]int, len(changes))
	for i, c := range changes {
		left -= len(c.path) + len(c.movedTo) + wordsPerChange
		sizes[i] = len(c.diff)
	}
	slices.Sort(sizes)
	for i, size := range sizes {
		if share := left / (len(sizes) - i); size > share {
			return room{bytes: share, lines: patchRoom.lines}
		}
		left -= size
	}
	return patchRoom
}
