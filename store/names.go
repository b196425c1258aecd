package store

import (
	"bufio"
	"bytes"
	"io"
	"math"
	"strings"

	"github.com/go-json-experiment/json"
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
		if json.Unmarshal(bytes.TrimPrefix(lines.Bytes(), []byte(byteOrderMark)), &rename) != nil {
			continue
		}
		if name := strings.TrimSpace(rename.Name); name != "" {
			names[rename.ID] = clip(name)
		}
	}
	return names, lines.Err()
}

// loggedName returns the name that the log of renames gives a thread. A log
// that cannot be read costs the names, and not the list.
func (h *Home) loggedName(id string) string {
	names, _ := h.names.get()
	return names[id]
}

// legacyName applies Codex's rule for a thread from before the name column: a
// title is a name once it differs from the message that it was made from.
func (h *Home) legacyName(t *Thread, title, firstMessage string) string {
	name := strings.TrimSpace(title)
	if name == "" || name == strings.TrimSpace(firstMessage) {
		name = h.loggedName(t.ID)
	}
	if clip(name) == clip(strings.TrimSpace(t.Preview)) {
		return ""
	}
	return name
}
