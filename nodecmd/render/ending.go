package render

import (
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store/rawjson"
)

const (
	endingType = "turnEnding"
	// maxNamedFiles is how many of a turn's files its ending names. It counts the rest.
	maxNamedFiles = 5
	// TimeLayout is how a moment is written. It has the zone, since the reader may be
	// in another one than the computer.
	TimeLayout = "2 Jan 2006 15:04 MST"
)

// Ending is what the line after a turn's last item tells.
type Ending struct {
	TurnID, Status string
	Error          jsontext.Value
	// Unended is for a turn that is called interrupted only because no ending is recorded.
	Unended bool
	// At and Duration are zero if unknown.
	At       time.Time
	Duration time.Duration
	Files    []File
	// MoreFiles says that the turn has more changes than were read for Files.
	MoreFiles bool
}

// Item returns the ending as an item of our own, in the manner of Codex's.
func (e Ending) Item() jsontext.Value {
	item := struct {
		Type       string         `json:"type"`
		ID         string         `json:"id"`
		Status     string         `json:"status"`
		Error      jsontext.Value `json:"error,omitzero"`
		Unended    bool           `json:"unended,omitzero"`
		At         int64          `json:"at,omitzero"`
		DurationMs int64          `json:"durationMs,omitzero"`
		Paths      []string       `json:"paths,omitzero"`
		MoreFiles  bool           `json:"moreFiles,omitzero"`
		Added      int            `json:"added,omitzero"`
		Removed    int            `json:"removed,omitzero"`
	}{
		Type: endingType, ID: e.TurnID + ":end", Status: e.Status, Error: jsontext.Value(rawjson.Repair(e.Error)),
		Unended: e.Unended, DurationMs: e.Duration.Milliseconds(), MoreFiles: e.MoreFiles,
	}
	if !e.At.IsZero() {
		item.At = e.At.Unix()
	}
	for _, f := range e.Files {
		item.Paths = append(item.Paths, f.Path)
		item.Added += f.Added
		item.Removed += f.Removed
	}
	encoded, _ := json.Marshal(&item, lenient) // the only JSON in it was repaired
	return encoded
}

func turnEnding(d *Doc, item rawjson.Object) {
	var heading, when, remark []Span
	switch status := field(item, "status"); {
	case item.Get("unended").IsTrue():
		heading = phrase(title("Turn has no recorded end"))
		remark = phrase(words("Codex lists it as interrupted, as after a crash, a fork or a review"))
	case status == "completed":
		heading = phrase(words("Done"))
	case status == "interrupted":
		heading = phrase(alert("Turn interrupted"))
	default:
		heading = phrase(alert("Turn failed"))
	}
	if at, ok := item.Get("at").Int(); ok {
		when = phrase(words(time.Unix(at, 0).Format(TimeLayout)))
	}
	took := duration(item)
	if took == nil && !item.Get("durationMs").IsNull() {
		took = phrase(words("under 1 s"))
	}
	d.line(heading, when, took, changedFiles(item), remark)
	// The oldest rollouts have no times, and a bare "Done" would read as the model's word.
	d.empty = field(item, "status") == "completed" && len(d.Blocks[0].Spans) == 1
	d.failure(item.Get("error"))
}

func changedFiles(ending rawjson.Object) []Span {
	spans := phrase(words("changed"))
	files := 0
	for path := range listOf(ending.Get("paths")) {
		if files < maxNamedFiles {
			spans = append(spans, literal(textOf(path)))
		}
		files++
	}
	switch {
	case ending.Get("moreFiles").IsTrue() && files == 0:
		return phrase(words("too many changes to list"))
	case ending.Get("moreFiles").IsTrue():
		return append(spans, words("and perhaps more"))
	case files == 0:
		return nil
	case files > maxNamedFiles:
		spans = append(spans, words("and "+strconv.Itoa(files-maxNamedFiles)+" more"))
	}
	added, _ := ending.Get("added").Int()
	removed, _ := ending.Get("removed").Int()
	return append(spans, countSpans(int(added), int(removed))...)
}
