package search

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"codex-node/store/text"
)

const (
	// maxTerms is how many bits a termSet has.
	maxTerms = 64
	// maxQueryBytes is enough for a pasted error message.
	maxQueryBytes = 16 << 10
)

var (
	// ErrNoTerms means that a query has nothing but white space.
	ErrNoTerms = errors.New("there is nothing to search for")
	// ErrLongQuery means that a query is beyond maxTerms or maxQueryBytes.
	ErrLongQuery = errors.New("a search takes at most 64 words or phrases, and 16 KiB")
)

// A termSet has a bit for each term of a query.
type termSet uint64

func allOf(terms []string) termSet { return math.MaxUint64 >> (maxTerms - len(terms)) }

func (s termSet) has(term int) bool { return s&(1<<term) != 0 }

// tidy returns text as it is searched and quoted: on one line, with single spaces, and
// with nothing that could steer a terminal.
func tidy(s string) string {
	return text.OneLine(text.WithoutBidi(text.Plain(s)), math.MaxInt)
}

// plainSpellings has what people type for characters that have another spelling. The model
// writes typographic quotes and hyphens, and a phone's keyboard does too. The capital of ß
// is SS, and many programs make the small letter of İ by adding a dot to an i.
var plainSpellings = strings.NewReplacer(
	"‘", "'", "’", "'", "“", `"`, "”", `"`, "„", `"`, "\u2010", "-", "\u2011", "-", "ß", "ss", "i\u0307", "i",
)

// fold returns tidy text in the form in which it is compared.
func fold(s string) string {
	s = text.Fold(s)
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf { // the replacer is slow, and most text is ASCII
			return plainSpellings.Replace(s)
		}
	}
	return s
}

// parseTerms returns the different terms, tidy and folded.
func parseTerms(typed []string) ([]string, error) {
	var terms []string
	size := 0
	for _, term := range typed {
		size += len(term)
		if size > maxQueryBytes {
			return nil, ErrLongQuery
		}
		term = fold(tidy(term))
		if term != "" && !slices.Contains(terms, term) {
			terms = append(terms, term)
		}
	}
	if len(terms) == 0 {
		return nil, ErrNoTerms
	}
	if len(terms) > maxTerms {
		return nil, ErrLongQuery
	}
	return terms, nil
}

// typedTerm is a phrase in double quotes, or else a word. A phone's keyboard types the curly ones.
var typedTerm = regexp.MustCompile(`["“„]([^"“”]*[^"“”\s][^"“”]*)["“”](?:[\s\pZ]|$)|[^\s\pZ]+`)

// Split makes terms of one line, where no shell has done it. Words between double quotes
// are a phrase. Any other quote is part of its word.
func Split(line string) []string {
	var terms []string
	for _, match := range typedTerm.FindAllStringSubmatch(line, -1) {
		terms = append(terms, cmp.Or(match[1], match[0]))
	}
	return terms
}
