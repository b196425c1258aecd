package render

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store/rawjson"
)

// File is all that a turn or a thread did to one file.
type File struct {
	Path string `json:"path"`
	// MovedFrom is the path that the file had at first, if that differs.
	MovedFrom string `json:"movedFrom,omitzero"`
	// Change is "added", "deleted", "moved" or "edited".
	Change string `json:"change"`
	// Added and Removed count the lines of all the diffs.
	Added   int `json:"added"`
	Removed int `json:"removed"`
	// Diffs has one diff for each change, oldest first.
	Diffs []string `json:"diffs"`
}

// Files sums up Codex's items, given oldest first, by the files that they changed.
// A change that failed or was declined does not count.
func Files(folder string, items []jsontext.Value) []File {
	var files []File
	positions := map[string]int{}
	for _, raw := range items {
		item := rawjson.Value(raw).Object()
		if !item.Get("type").Is("fileChange") || outcome(item) != nil {
			continue
		}
		for entry := range listOf(item.Get("changes")) {
			c := parseChange(folder, entry)
			at, known := positions[c.path]
			if !known {
				at = len(files)
				files = append(files, File{Path: c.path})
			}
			files[at].apply(c)
			delete(positions, c.path)
			positions[files[at].Path] = at
		}
	}
	return files
}

func (f *File) apply(c change) {
	added, removed := c.lineCounts()
	f.Added += added
	f.Removed += removed
	if c.diff != "" {
		f.Diffs = append(f.Diffs, c.diff)
	}
	switch {
	case c.kind == "delete":
		f.Change = "deleted"
	case f.Change == "added": // a new file stays new, whatever is done to it later
	case c.kind == "add" && f.Change == "":
		f.Change = "added"
	case c.movedTo != "":
		f.Change, f.MovedFrom = "moved", cmp.Or(f.MovedFrom, f.Path)
	case f.Change != "moved":
		f.Change = "edited"
	}
	f.Path = cmp.Or(c.movedTo, f.Path)
}

// FileDocs lays out the total and then each file, with its diffs whole.
func FileDocs(files []File) []Doc {
	total := Doc{Type: Other}
	var added, removed int
	var docs []Doc
	for _, f := range files {
		added += f.Added
		removed += f.Removed
		doc := Doc{Type: ToolCall}
		verb := strings.ToUpper(f.Change[:1]) + f.Change[1:]
		doc.line(slices.Concat(phrase(title(verb), literal(f.Path)), labelled("from", f.MovedFrom)), countSpans(f.Added, f.Removed))
		for _, diff := range f.Diffs {
			doc.code("diff", diff, noLimit)
		}
		docs = append(docs, doc)
	}
	total.line(phrase(title(count(len(files), "file")+" changed")), countSpans(added, removed))
	return slices.Insert(docs, 0, total)
}
