package search

import (
	"slices"
	"strings"

	"codex-node/store/threads"
)

const (
	// nearBytes is how far apart the terms may begin and still be together: a sentence or two.
	nearBytes = 160
	// maxMatches is how many excerpts a result has at most.
	maxMatches = 3
	// maxTogetherCount ends the search for further excerpts in a thread that only repeats itself.
	maxTogetherCount = 10
)

// A rank is how well a thread matches. Less is better.
type rank int

const (
	inTitle rank = iota
	together
	apart
	noMatch
)

// The types of a Match that is not in an item.
const (
	TitleMatch  = "title"
	BranchMatch = "branch"
	IDMatch     = "id"
	FolderMatch = "folder"
)

// Match is a place in a thread that has some of the terms.
type Match struct {
	// ItemID is the item's id in the transcript.
	ItemID string `json:"itemId,omitzero"`
	// Type is that of Codex's item, or one of the constants above.
	Type string `json:"type"`
	// Excerpt is one line, with nothing that could steer a terminal.
	Excerpt string `json:"excerpt"`
	// Marks are where the terms are in Excerpt, in order.
	Marks []Range `json:"-"`
}

// A matcher gathers what one thread has of the terms.
type matcher struct {
	terms []string
	// folder is left out of changed paths, unless it is "".
	folder string
	// labels are the thread's title and the like that have a term.
	labels []passage
	// found has the terms that were seen anywhere, and quoted those seen in matches.
	found, quoted termSet
	inTitle       bool
	// together says that the terms are together somewhere, and togetherCount in how many items.
	together      bool
	togetherCount int
	// matches shows the terms together if an item has them so, and else each by itself.
	matches []Match
}

// newMatcher returns a matcher that has seen the thread's labels.
func newMatcher(thread *threads.Thread, terms []string, matchPlace bool) matcher {
	m := matcher{terms: terms}
	m.addLabel(TitleMatch, thread.Title)
	m.addLabel(BranchMatch, thread.GitBranch)
	if matchPlace {
		m.addLabel(IDMatch, thread.ID)
		m.addLabel(FolderMatch, thread.Cwd)
	}
	return m
}

func (m *matcher) addLabel(kind, label string) {
	label = tidy(label)
	folded := fold(label)
	found := m.termsIn(folded)
	if found == 0 {
		return
	}
	m.labels = append(m.labels, passage{kind: kind, text: label})
	m.found |= found
	if found == allOf(m.terms) {
		m.together = true
		m.inTitle = m.inTitle || kind == TitleMatch
	}
}

func (m *matcher) termsIn(folded string) (found termSet) {
	for i, term := range m.terms {
		if strings.Contains(folded, term) {
			found |= 1 << i
		}
	}
	return found
}

// add looks at an item, and quotes it if that tells the reader something new.
func (m *matcher) add(p passage) {
	folded := fold(p.text)
	found := m.termsIn(folded)
	m.found |= found
	if found == allOf(m.terms) {
		if where, isTogether := findTogether(folded, m.terms); isTogether {
			if m.togetherCount == 0 {
				m.matches = nil
			}
			m.together, m.quoted = true, found
			m.togetherCount++
			m.keep(m.quote(p, where))
		}
	}
	m.quoteNewTerms(p, folded)
}

// quoteNewTerms quotes a passage at each term that no match shows yet.
func (m *matcher) quoteNewTerms(p passage, folded string) {
	for i, term := range m.terms {
		if m.quoted.has(i) {
			continue
		}
		if at := strings.Index(folded, term); at >= 0 {
			match := m.quote(p, Range{at, at + len(term)})
			m.quoted |= 1<<i | m.termsIn(fold(match.Excerpt))
			m.keep(match)
		}
	}
}

func (m *matcher) quote(p passage, folded Range) Match {
	excerpt := excerptOf(p.text, folded)
	return Match{ItemID: p.id, Type: p.kind, Excerpt: excerpt, Marks: marksIn(excerpt, m.terms)}
}

// keep adds a match unless another reads the same, as a command does that was run twice.
func (m *matcher) keep(match Match) {
	if !slices.ContainsFunc(m.matches, func(kept Match) bool { return kept.Excerpt == match.Excerpt }) {
		m.matches = append(m.matches, match)
	}
}

// isFull reports whether no further item is worth reading.
func (m *matcher) isFull() bool {
	hasEnough := m.togetherCount > 0 && len(m.matches) >= maxMatches
	return hasEnough || m.togetherCount >= maxTogetherCount
}

func (m *matcher) rank() rank {
	switch {
	case m.inTitle:
		return inTitle
	case m.together:
		return together
	case m.found == allOf(m.terms):
		return apart
	default:
		return noMatch
	}
}

// result quotes the labels for the terms that no item has.
func (m *matcher) result(thread *threads.Thread) Result {
	for _, label := range m.labels {
		m.quoteNewTerms(label, fold(label.text))
	}
	return Result{Thread: thread, Matches: m.matches[:min(len(m.matches), maxMatches)], rank: m.rank()}
}

// findTogether returns the first stretch of text in which all the terms begin within
// nearBytes. Each term must be in the text.
func findTogether(folded string, terms []string) (where Range, found bool) {
	starts := make([]int, len(terms))
	for i, term := range terms {
		starts[i] = strings.Index(folded, term)
	}
	for {
		first, last := slices.Min(starts), slices.Max(starts)
		if last-first <= nearBytes {
			where.Start = first
			for i, term := range terms {
				where.End = max(where.End, starts[i]+len(term))
			}
			return where, true
		}
		// The first term is too early, as is every further one of it that is not near the last.
		i, from := slices.Index(starts, first), last-nearBytes
		next := strings.Index(folded[from:], terms[i])
		if next < 0 {
			return Range{}, false
		}
		starts[i] = from + next
	}
}
