package large

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// The kinds of term by whose median a search is judged.
const (
	Rare   = "rare"
	Common = "common"
	Absent = "absent"
)

// A Search is a query, with the threads of the Natural home that have it. Each list is newest first.
type Search struct {
	Kind  string
	Terms []string
	// InTitle has every term in the title, and Elsewhere is the others that have every term.
	InTitle, Elsewhere []string
	// InMessages has the first term in a message, and Uncompressed is those of them that are plain files.
	InMessages, Uncompressed []string

	// oneTurnIn says how seldom the term is put into an answer, if it is not from Go's sources.
	oneTurnIn int
}

var naturalSearches = []Search{
	{Kind: Rare, Terms: []string{"reconcileLedger"}, oneTurnIn: 20000},
	{Kind: Rare, Terms: []string{"invoice_rounding.go"}, oneTurnIn: 10000},
	{Kind: Rare, Terms: []string{"ECONNLOST"}, oneTurnIn: 4000},
	{Kind: Common, Terms: []string{"error"}},
	{Kind: Common, Terms: []string{"function"}},
	{Kind: Common, Terms: []string{"goroutine"}},
	{Kind: Absent, Terms: []string{"marzipan"}},
	{Kind: Absent, Terms: []string{"reinterpretations"}},
	{Kind: Absent, Terms: []string{"useEffect"}},
	{Kind: "two letters", Terms: []string{"qz"}},
	{Kind: "three letters", Terms: []string{"yeh"}},
	{Kind: "four letters", Terms: []string{"tost"}},
	{Kind: "Japanese", Terms: []string{"請求書"}, oneTurnIn: 10000},
	{Kind: "phrase of common words", Terms: []string{"the error is in the"}},
	{Kind: "phrase of short words", Terms: []string{"is not the a"}},
	{Kind: "two short words", Terms: []string{"we we"}},
	{Kind: "common words", Terms: []string{"checksum", "goroutine", "deadline"}},
	{Kind: "common and rare", Terms: []string{"ECONNLOST", "the"}},
	{Kind: "only in boilerplate", Terms: []string{"permission_profile"}},
}

// A tally notes which terms a thread has, while it is written.
type tally struct {
	terms                   []string
	title, messages, others map[string]bool
}

func newTally(searches []Search, title string) *tally {
	t := &tally{title: map[string]bool{}, messages: map[string]bool{}, others: map[string]bool{}}
	for _, search := range searches {
		t.terms = append(t.terms, search.Terms...)
	}
	t.note(t.title, title)
	t.addMessages(title)
	return t
}

func (t *tally) addMessages(texts ...string) { t.note(t.messages, texts...) }
func (t *tally) add(texts ...string)         { t.note(t.others, texts...) }

func (t *tally) note(found map[string]bool, texts ...string) {
	for _, text := range texts {
		text = strings.ToLower(strings.Join(strings.Fields(text), " "))
		for _, term := range t.terms {
			found[term] = found[term] || strings.Contains(text, strings.ToLower(term))
		}
	}
}

func (t *tally) addTo(searches []Search, id string, isCompressed bool) {
	for i := range searches {
		s := &searches[i]
		switch {
		case !slices.ContainsFunc(s.Terms, func(term string) bool { return !t.title[term] }):
			s.InTitle = append(s.InTitle, id)
		case !slices.ContainsFunc(s.Terms, func(term string) bool { return !t.messages[term] && !t.others[term] }):
			s.Elsewhere = append(s.Elsewhere, id)
		}
		if t.messages[s.Terms[0]] {
			s.InMessages = append(s.InMessages, id)
		}
		// A phrase may have a line break in it, which a search of the file would miss.
		if t.messages[s.Terms[0]] && !isCompressed && !strings.Contains(s.Terms[0], " ") {
			s.Uncompressed = append(s.Uncompressed, id)
		}
	}
}

func searchesPath(homeDir string) string { return filepath.Join(homeDir, "..", "searches.json") }

func saveSearches(homeDir string, searches []Search) error {
	data, err := json.Marshal(searches)
	if err != nil {
		return err
	}
	return os.WriteFile(searchesPath(homeDir), data, 0o600)
}

// Searches returns the queries of the Natural home.
func (h *Home) Searches() (searches []Search, err error) {
	data, err := os.ReadFile(searchesPath(h.Dir))
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, &searches)
	return searches, err
}
