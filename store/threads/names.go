package threads

import (
	"bufio"
	"io"
	"math"
	"strings"

	"github.com/go-json-experiment/json"

	"codex-node/store/text"
)

// parseNames reads Codex's log of renames, and returns each thread's last name.
func parseNames(r io.Reader) (map[string]string, error) {
	names := map[string]string{}
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, math.MaxInt)
	for lines.Scan() {
		var rename struct {
			ID   string `json:"id"`
			Name string `json:"thread_name"`
		}
		if json.Unmarshal(text.TrimBOM(lines.Bytes()), &rename) != nil {
			continue
		}
		if name := label(rename.Name); name != "" {
			names[rename.ID] = name
		}
	}
	return names, lines.Err()
}

// loggedName returns the name that the log of renames gives a thread. A log
// that cannot be read costs the names, and not the list.
func (v *view) loggedName(id string) string {
	if v.loggedNames == nil {
		v.loggedNames = map[string]string{}
		if names, _ := v.list.names.Get(); names != nil {
			v.loggedNames = names
		}
	}
	return v.loggedNames[id]
}

// legacyName applies Codex's rule for a thread from before the name column: a
// title is a name once it differs from the message that it was made from.
func (v *view) legacyName(id, title, firstMessage, preview string) string {
	name := strings.TrimSpace(title)
	preview = strings.TrimSpace(preview)
	if name == "" || name == strings.TrimSpace(firstMessage) {
		name = v.loggedName(id)
		preview = text.CutUTF16(preview, MaxLabel) // as the logged name was
	}
	if name == preview {
		return ""
	}
	return name
}
