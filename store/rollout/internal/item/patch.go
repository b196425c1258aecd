package item

import (
	"strings"

	"codex-node/store/rawjson"
)

// PatchEnd is the last line of a patch in Codex's own format.
const PatchEnd = "*** End Patch"

// patchCall builds the item for a call of apply_patch, or nil if the text is no patch.
func patchCall(id rawjson.Value, patch string, o outcome) *rawjson.Builder {
	changes := parsePatch(patch)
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
func parsePatch(patch string) []rawjson.Value {
	var (
		changes    []rawjson.Value
		path, kind string
		movedTo    rawjson.Value
		diff       strings.Builder
	)
	nextFile := func(nextKind, nextPath string) {
		if kind != "" {
			changes = append(changes, change(path, kind, movedTo, rawjson.Quote(diff.String())))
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
			movedTo = rawjson.Quote(name)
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
