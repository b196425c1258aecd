package catalog

import (
	"strings"
	"unicode"
	"unique"

	"codex-node/store"
	"codex-node/store/text"
)

// entry is a thread as the list shows it, kept small enough to hold for all.
type entry struct {
	pairs pairSet // of folded; first, since a search reads little else
	store.Ref
	title, folded        string // the name if named, else made from the preview
	details              unique.Handle[details]
	createdAt, updatedAt int64 // in seconds
	named                bool
}

// details is what many threads have in common.
type details struct{ cwd, source, provider, version, branch string }

// entryBytes is about what an entry takes, apart from its title.
const entryBytes = 240

func newEntry(t *store.Thread) entry {
	e := entry{Ref: t.Ref, createdAt: t.CreatedAt.Unix(), updatedAt: t.UpdatedAt.Unix(), title: label(t.Name)}
	if e.named = e.title != ""; !e.named {
		e.title = text.OneLine(t.Preview, maxLabel)
	}
	e.title = strings.Clone(e.title) // or it would keep a huge preview alive
	e.folded = fold(e.title)
	e.pairs = pairsOf(e.folded)
	d := details{source: t.Source, provider: label(t.ModelProvider), version: label(t.CLIVersion), branch: label(t.GitBranch)}
	if text.FitsUTF16(t.Cwd, maxCwd) {
		d.cwd = t.Cwd
	}
	e.details = unique.Make(d)
	return e
}

func label(s string) string { return text.CutUTF16(strings.TrimSpace(s), maxLabel) }

// fold makes equal what differs only in case. Going through the capital joins
// letters with two small forms, such as the Greek sigma.
func fold(s string) string {
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, s)
}

// pairSet has a bit for each pair of adjacent bytes in a text. A title that
// lacks a bit of the term's cannot contain it, which rules most titles out
// without reading them.
type pairSet [2]uint64

func pairsOf(s string) (set pairSet) {
	const scatter = 0x9e3779b1 // 2^32 over the golden ratio
	for i := 1; i < len(s); i++ {
		bit := (uint32(s[i-1])<<8 | uint32(s[i])) * scatter >> 25
		set[bit/64] |= 1 << (bit % 64)
	}
	return set
}

// filter selects entries. The zero filter takes all.
type filter struct {
	term  string // folded
	pairs pairSet
	cwd   string
}

func newFilter(search, cwd string) filter {
	term := fold(search)
	return filter{term: term, pairs: pairsOf(term), cwd: store.CleanCwd(cwd)}
}

// next returns the entries from the first match on.
func (f *filter) next(entries []entry) []entry {
	for i := range entries {
		e := &entries[i]
		if f.pairs[0]&^e.pairs[0]|f.pairs[1]&^e.pairs[1] == 0 && strings.Contains(e.folded, f.term) &&
			(f.cwd == "" || e.details.Value().cwd == f.cwd) {
			return entries[i:]
		}
	}
	return nil
}

// Row is one thread of the list. It encodes as the Gateway expects it.
type Row struct {
	ThreadID string
	Status   store.Status
	Source   string
	// Name is empty if the thread has none, and only then is FallbackName set.
	Name, FallbackName                   string
	Cwd                                  string
	ModelProvider, CLIVersion, GitBranch string
	// The times are in Unix seconds.
	CreatedAt, UpdatedAt, RecencyAt int64
}

func (e *entry) row(status store.Status) Row {
	const msPerSecond = 1000
	d := e.details.Value()
	row := Row{
		ThreadID: e.ID, Status: status, Source: d.source, Cwd: d.cwd,
		ModelProvider: d.provider, CLIVersion: d.version, GitBranch: d.branch,
		CreatedAt: e.createdAt, UpdatedAt: e.updatedAt, RecencyAt: e.RecencyMs / msPerSecond,
	}
	if e.named {
		row.Name = e.title
	} else {
		row.FallbackName = e.title
	}
	return row
}

// MarshalJSON implements json.Marshaler.
func (r Row) MarshalJSON() ([]byte, error) { return r.appendJSON(nil), nil }

func (r *Row) appendJSON(dst []byte) []byte {
	dst = appendString(dst, `{"threadId":`, r.ThreadID)
	dst = appendString(dst, `,"sessionId":`, r.ThreadID)
	dst = appendString(dst, `,"archived":false,"status":`, string(r.Status))
	dst = appendString(dst, `,"source":`, r.Source)
	if r.Name != "" {
		dst = appendString(dst, `,"name":`, r.Name)
	} else {
		dst = appendOptional(append(dst, `,"name":null`...), `,"fallbackName":`, r.FallbackName)
	}
	dst = appendOptional(dst, `,"cwd":`, r.Cwd)
	dst = appendInt(dst, `,"createdAt":`, r.CreatedAt)
	dst = appendInt(dst, `,"updatedAt":`, r.UpdatedAt)
	dst = appendInt(dst, `,"recencyAt":`, r.RecencyAt)
	dst = appendOptional(dst, `,"modelProvider":`, r.ModelProvider)
	dst = appendOptional(dst, `,"cliVersion":`, r.CLIVersion)
	dst = appendOptional(dst, `,"gitBranch":`, r.GitBranch)
	return append(dst, '}')
}
