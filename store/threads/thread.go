package threads

import (
	"cmp"
	"strings"
	"time"

	"codex-node/store/paths"
	"codex-node/store/text"
)

// The Gateway's limits on a row's strings, in UTF-16 units. A Thread is within
// them, which also keeps it small: Codex allows a title a million characters.
const (
	MaxID    = 256
	MaxLabel = 500
	MaxCwd   = 4096
)

// hiddenOriginator marks threads that OpenClaw shows as its own sessions.
const hiddenOriginator = "openclaw"

// Position is a place in the list, which runs from the latest recency to the
// earliest. The zero Position comes before every thread.
type Position struct {
	// RecencyMs is when the thread's latest turn started, in Unix milliseconds.
	RecencyMs int64
	ID        string
}

// Compare is negative when p comes before q in the list.
func (p Position) Compare(q Position) int {
	if p.ID == "" || q.ID == "" {
		return strings.Compare(p.ID, q.ID)
	}
	if order := cmp.Compare(q.RecencyMs, p.RecencyMs); order != 0 {
		return order
	}
	return strings.Compare(q.ID, p.ID)
}

// Thread describes one conversation. The list shares it, so do not modify it.
type Thread struct {
	Position
	*Details
	// File is the thread's newest rollout, as [store.Rebase] spells it.
	File string
	// Title is the thread's name if Named, and otherwise its first message on one line.
	Title string
	// These are Unix milliseconds, which take a third of the room of a time.Time.
	// UpdatedMs is the last activity, and goes on moving while a turn runs.
	CreatedMs, UpdatedMs int64
	Named                bool
	// Paginated is the history mode as last recorded; where the rollout's header differs, that counts.
	Paginated bool

	// unknownOrigin is set when only the rollout can tell who created the thread.
	unknownOrigin bool
	foldedTitle   string
}

// UpdatedAt is the time of the thread's last activity.
func (t *Thread) UpdatedAt() time.Time { return time.UnixMilli(t.UpdatedMs) }

// Details is what many threads have in common, and so keep one copy of.
type Details struct {
	Cwd string
	// Source is cli, vscode, atlas or chatgpt.
	Source                               string
	ModelProvider, CLIVersion, GitBranch string
	// Model is that of the latest turn, if it is recorded.
	Model string

	folder paths.Folder
}

// sharedDetails maps details as Codex recorded them to their one tidied copy.
type sharedDetails map[Details]*Details

func (s sharedDetails) get(recorded Details) *Details {
	if details := s[recorded]; details != nil {
		return details
	}
	details := &Details{
		Source:        recorded.Source,
		ModelProvider: label(recorded.ModelProvider),
		CLIVersion:    label(recorded.CLIVersion),
		GitBranch:     label(recorded.GitBranch),
		Model:         label(recorded.Model),
	}
	if text.FitsUTF16(recorded.Cwd, MaxCwd) {
		details.Cwd = paths.CleanCwd(recorded.Cwd)
		details.folder = paths.NewFolder(details.Cwd)
	}
	s[recorded] = details
	return details
}

// label shortens a text for a row. It takes a copy, so that a huge original can be freed.
func label(s string) string {
	return strings.Clone(text.CutUTF16(strings.TrimSpace(s), MaxLabel))
}

// setTitle takes the thread's name, which may be blank, and its first message.
func (t *Thread) setTitle(name, firstMessage string) {
	t.Title = label(name)
	t.Named = t.Title != ""
	if !t.Named {
		t.Title = strings.Clone(text.OneLine(firstMessage, MaxLabel))
	}
	t.foldedTitle = text.Fold(t.Title)
}

// pack moves the thread's strings into one allocation. Left apart, they lie among the
// garbage of their query, and keep the memory around them from being given back.
func (t *Thread) pack() {
	all := t.File + t.Title + t.foldedTitle
	titleStart, titleEnd := len(t.File), len(t.File)+len(t.Title)
	t.File, t.Title, t.foldedTitle = all[:titleStart], all[titleStart:titleEnd], all[titleEnd:]
	if at := strings.Index(t.File, t.ID); at >= 0 {
		t.ID = t.File[at : at+len(t.ID)]
	}
}

// size is about how many bytes a thread takes in memory.
func (t *Thread) size() int {
	const fixed = 128
	return fixed + len(t.File) + 2*len(t.Title)
}

// interactiveSources is SQL, spelled exactly as in Codex's partial index, which
// SQLite would otherwise not use.
const interactiveSources = `'cli', 'vscode', '{"custom":"atlas"}', '{"custom":"chatgpt"}'`

// sourceName returns the plain name of an interactive source, and otherwise "".
func sourceName(stored string) string {
	switch stored {
	case "cli":
		return "cli"
	case "vscode":
		return "vscode"
	case `{"custom":"atlas"}`:
		return "atlas"
	case `{"custom":"chatgpt"}`:
		return "chatgpt"
	}
	return ""
}

// isPaginated takes a mode of a newer Codex for one that builds on the paginated mode.
func isPaginated(mode string) bool { return mode != "legacy" && mode != "" }
