package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"codex-node/nodecmd/request"
	"codex-node/store/text"
	"codex-node/store/threads"
)

// maxCandidates is how many threads an error lists.
const maxCandidates = 10

// WithPrefix returns up to limit listed threads whose id starts with prefix, newest first.
func (c *Catalog) WithPrefix(ctx context.Context, prefix string, limit int) ([]Row, error) {
	found, err := c.pageAfter(ctx, threads.Query{IDPrefix: strings.ToLower(prefix)}, threads.Position{}, limit)
	return c.rows(ctx, found.threads), Explain(err)
}

// Description is a thread's row, and what else heads its transcript.
type Description struct {
	Row
	Model string
}

// Describe returns a listed thread as it is now.
func (c *Catalog) Describe(ctx context.Context, id string) (Description, error) {
	thread, err := c.Thread(ctx, id)
	if err != nil {
		return Description{}, err
	}
	rows := c.rowsAt(ctx, c.Activity.Snapshot(), []*threads.Thread{thread}, true)
	return Description{Row: rows[0], Model: thread.Model}, nil
}

// Resolve returns the id of the thread that a person means by an id, a unique start of
// one, or words that only one title has. No words mean the newest thread. If several
// match, the error has a line for each of the newest.
func (c *Catalog) Resolve(ctx context.Context, name string) (string, error) {
	name = strings.TrimSpace(name)
	prefix := strings.ToLower(name)
	thread, err := c.List.Thread(ctx, prefix)
	if err == nil {
		return thread.ID, nil
	}
	if !errors.Is(err, threads.ErrNotListed) {
		return "", Explain(err)
	}
	byID, err := c.pageAfter(ctx, threads.Query{IDPrefix: prefix}, threads.Position{}, maxCandidates+1)
	found, problem := byID.threads, "several threads start with %.64q:"
	if err == nil && len(found) == 0 {
		found, err = c.withWords(ctx, strings.Fields(text.Fold(name)))
		problem = "several threads have %.64q in their title:"
	}
	switch {
	case err != nil:
		return "", Explain(err)
	case len(found) == 0 && name == "":
		return "", request.Invalid("there are no threads yet")
	case len(found) == 0:
		return "", request.Invalid("no listed thread has an id that starts with %.64q, or those words in its title", name)
	case len(found) == 1, name == "":
		return found[0].ID, nil
	}
	return "", request.Invalid(problem+"%s", name, candidateLines(found))
}

// withWords returns the newest threads whose title has all the folded words, in any order.
func (c *Catalog) withWords(ctx context.Context, words []string) (found []*threads.Thread, err error) {
	if len(words) == 0 {
		return nil, nil
	}
	for thread, err := range c.List.All(ctx, threads.Query{Title: words[0]}) {
		if err != nil {
			return nil, err
		}
		title := text.Fold(thread.Title)
		if !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(title, word) }) {
			found = append(found, thread)
		}
		if len(found) > maxCandidates {
			break
		}
	}
	return found, nil
}

func candidateLines(found []*threads.Thread) string {
	const maxTitle = 60 // UTF-16 units
	var lines strings.Builder
	for _, thread := range found[:min(len(found), maxCandidates)] {
		title := cmp.Or(text.OneLine(text.WithoutBidi(thread.Title), threads.MaxLabel), "(untitled)")
		if !text.FitsUTF16(title, maxTitle) {
			title = text.CutUTF16(title, maxTitle) + "…"
		}
		fmt.Fprintf(&lines, "\n  %s  %s", text.OneLine(thread.ID, threads.MaxID), title)
	}
	if len(found) > maxCandidates {
		lines.WriteString("\n  and more")
	}
	return lines.String()
}
