package assistant

import (
	"context"
	"time"

	"codex-node/nodecmd/request"
	"codex-node/store/search"
)

const searchDescription = "Find Codex threads on this computer by anything in them: titles, branches, messages, commands, changed paths and errors. " +
	"Every word must occur in the thread, in any order and any letter case, also inside a longer word. Put a phrase in double quotes."

const searchParameters = `{"type": "object", "additionalProperties": false, "required": ["query"], "properties": {
	"query": {"type": "string", "description": "A few words that the thread itself would have."},` +
	listProperties + `}}`

const (
	maxQuery = 500
	// searchBudget keeps a chat from waiting long for an index that is still being built.
	searchBudget = 20 * time.Second
)

func (a *Assistant) search(ctx context.Context, p *request.Params) (result, error) {
	query := p.Required("query", maxQuery)
	list, err := readListArguments(p)
	if err != nil {
		return result{}, err
	}
	wanted := search.Query{Terms: search.Split(query), Limit: list.limit, Skip: list.skip, Budget: searchBudget}
	if list.cwd != "" {
		wanted.Folders = []string{list.cwd}
	}
	page, err := a.options.Catalog.Search(ctx, wanted)
	if err != nil {
		return result{}, err
	}
	out := newAnswer()
	given := 0
	for _, found := range page.Results {
		if out.isFull() {
			break
		}
		out.startThread(found.ThreadID, "last active "+age(found.UpdatedAt), found.Title, found.Cwd)
		for _, match := range found.Matches {
			out.quoteField("Match", match.Excerpt)
		}
		given++
	}
	switch {
	case given == 0:
		out.say("No thread has all those words.")
	case page.More || given < len(page.Results):
		out.sayMore(list.skip + given)
	}
	if page.Unsearched > 0 {
		out.say("This answer is not complete: %d older threads are yet to be indexed. Try again shortly.", page.Unsearched)
	}
	if page.Unreadable > 0 {
		out.say("This answer is not complete: %d threads cannot be read.", page.Unreadable)
	}
	return out.result(), nil
}
