package item

import (
	"regexp"
	"strings"

	"codex-node/store/rawjson"
)

// PatchEnd is the last line of a patch in Codex's own format.
const PatchEnd = "*** End Patch"

// patchCommand matches the start of a command line that hands a patch to Codex, and the
// folder that it first enters, if any.
var patchCommand = regexp.MustCompile(`^\s*(?:cd +('[^'\n]+'|"[^"$\n]+"|[^\s'"$;&|~]+) *&& *)?apply_?patch(?:[\s<]|$)`)

// patchInShell builds the item for a command line that only holds a patch, which Codex
// applies itself and for which it runs no command. It returns nil for any other line.
func patchInShell(id rawjson.Value, line, workdir string, o outcome) *rawjson.Builder {
	if !endsWithPatch(line) {
		return nil
	}
	match := patchCommand.FindStringSubmatch(line)
	if match == nil {
		return nil
	}
	if entered := strings.Trim(match[1], `'"`); entered != "" {
		workdir = resolve(workdir, entered)
	}
	return patchCall(id, line, workdir, o)
}

// patchCall builds the item for a call of apply_patch, or nil if the text is no patch.
// folder is where it was applied, or empty for the thread's own.
func patchCall(id rawjson.Value, patch, folder string, o outcome) *rawjson.Builder {
	changes := parsePatch(patch, folder)
	if changes == nil {
		return nil
	}
	status := o.status()
	// Without an exit code, only the message tells that a patch was applied.
	if status == statusCompleted && o.exitCode.IsNull() && looksFailed(string(o.output)) {
		status = statusFailed
	}
	b := start("fileChange", id).Raw("changes", rawjson.Array(changes)).Text("status", status)
	if status == statusFailed || status == statusDeclined {
		b.Text("error", string(o.output))
	}
	return b
}

func looksFailed(message string) bool {
	firstLine, _, _ := strings.Cut(strings.ToLower(message), "\n")
	return strings.Contains(firstLine, "fail") || strings.Contains(firstLine, "error") || strings.Contains(firstLine, "invalid")
}

// endsWithPatch reports whether nothing but the end of a here-document follows
// the patch in a command line.
func endsWithPatch(line string) bool {
	_, after, found := strings.Cut(line, PatchEnd)
	return found && len(strings.Fields(after)) <= 1
}

// parsePatch lists the changes of a patch in Codex's own format, in which each
// file has a heading and the hunks have no line numbers.
func parsePatch(patch, folder string) []rawjson.Value {
	var (
		changes    []rawjson.Value
		path, kind string
		movedTo    rawjson.Value
		diff       strings.Builder
	)
	nextFile := func(nextKind, nextPath string) {
		if kind != "" {
			changes = append(changes, change(resolve(folder, path), kind, movedTo, rawjson.Quote(diff.String())))
		}
		path, kind, movedTo = nextPath, nextKind, nil
		diff.Reset()
	}
	for line := range strings.Lines(patch) {
		switch heading, name, _ := strings.Cut(trimLineEnd(line), ": "); heading {
		case "*** Add File":
			nextFile("add", name)
		case "*** Delete File":
			nextFile("delete", name)
		case "*** Update File":
			nextFile("update", name)
		case "*** Move to":
			movedTo = rawjson.Quote(resolve(folder, name))
		case PatchEnd:
			nextFile("", "")
		case "*** End of File":
		default:
			if kind == "add" {
				line = strings.TrimPrefix(line, "+")
			}
			diff.WriteString(line)
		}
	}
	nextFile("", "")
	return changes
}
