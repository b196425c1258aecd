package catalog

import (
	"context"
	"maps"
	"slices"

	"codex-node/nodecmd/render"
	"codex-node/store/history"
	"codex-node/store/rollout"
)

// rememberedTurns is how many of the turns that a live Feed skips at its start it marks as
// seen. If the thread is reverted to an older one, the Feed gives that turn as new.
const rememberedTurns = 50

// FeedOptions say what a [Feed] gives.
type FeedOptions struct {
	// ForScripts gives each of Codex's items with its Text and Raw, and an ending only
	// for a turn that did not complete. Otherwise an item has only its Doc, empty
	// reasoning is left out, and every turn has an ending.
	ForScripts bool
	// Messages leaves out all but what the user and Codex said.
	Messages bool
	// Live holds an unfinished action back until it or its turn has ended.
	Live bool
}

// A Feed reads a thread oldest first and item by item, for the command line. Each call
// of [Feed.Next] goes on where the last one stopped. It is for one goroutine.
type Feed struct {
	catalog  *Catalog
	threadID string
	options  FeedOptions

	// file and paginated tell when the ordinals in given have lost their meaning.
	file      string
	paginated bool
	// given holds the entries that Next has returned or skipped.
	given map[entryKey]bool
}

// An entryKey names an item by its ordinal, or a turn's ending by the turn and its state.
type entryKey struct {
	ordinal int64
	turnID  string
	unended bool
}

func keyOf(entry history.Entry) entryKey {
	if entry.Item != nil {
		return entryKey{ordinal: entry.Item.Ordinal}
	}
	return entryKey{ordinal: entry.Turn.Ordinal, turnID: entry.Turn.ID, unended: entry.Unended}
}

// Batch is what a Feed has found, oldest first.
type Batch struct {
	Items []TranscriptItem
	// Running has the actions that a live Feed holds back.
	Running []render.Doc
	// Skipped says that older items were passed over because of the limit.
	Skipped bool
}

// NewFeed does not read anything yet.
func (c *Catalog) NewFeed(threadID string, options FeedOptions) *Feed {
	return &Feed{catalog: c, threadID: threadID, options: options}
}

// Next returns the newest items that no earlier call has returned or skipped, up to
// limit. The line that ends a completed turn does not count towards that.
func (f *Feed) Next(ctx context.Context, limit int) (Batch, error) {
	thread, err := f.catalog.Thread(ctx, f.threadID)
	if err != nil {
		return Batch{}, err
	}
	if thread.File != f.file {
		// After a revert, new items take the ordinals of those that were dropped.
		maps.DeleteFunc(f.given, func(key entryKey, _ bool) bool { return key.turnID == "" })
		f.file = thread.File
	}
	var pass feedPass
	err = f.catalog.History.Read(ctx, f.threadID, func(h *history.History) error {
		pass = feedPass{itemReader: itemReader{history: h, folder: thread.Cwd}, options: f.options, left: limit, given: f.given}
		pass.paginated = h.Newest().Paginated
		if f.given != nil && pass.paginated != f.paginated {
			// Codex has migrated the thread, which it does while no turn runs.
			pass.given, pass.left = nil, 0
		}
		return pass.run(ctx)
	})
	if err != nil {
		return Batch{}, Explain(err)
	}
	if pass.given == nil {
		f.given = map[entryKey]bool{}
	}
	for _, key := range pass.visited {
		f.given[key] = true
	}
	f.paginated = pass.paginated
	slices.Reverse(pass.Items)
	slices.Reverse(pass.Running)
	return pass.Batch, nil
}

// A feedPass is one walk back through the history. It leaves the Feed as it is, since
// the walk may be started again.
type feedPass struct {
	itemReader
	Batch
	options   FeedOptions
	paginated bool
	left      int               // how many more items the limit allows
	given     map[entryKey]bool // nil at first
	visited   []entryKey
}

func (p *feedPass) run(ctx context.Context) error {
	skippedTurns := 0
	for entry := range p.history.Transcript(p.history.Newest()) {
		key, isEnding := keyOf(entry), entry.Item == nil
		switch {
		case isEnding && !hasEnding(entry.Turn):
		case p.given[key]:
			// A turn with no recorded end may yet go on.
			if isEnding && !key.unended {
				return nil
			}
		case p.left > 0:
			if err := p.visit(ctx, entry); err != nil {
				return err
			}
		default:
			p.Skipped = true
			p.visited = append(p.visited, key)
			if isEnding {
				skippedTurns++
			}
			if !p.options.Live || skippedTurns == rememberedTurns {
				return nil
			}
		}
	}
	return nil
}

func (p *feedPass) visit(ctx context.Context, entry history.Entry) error {
	if p.mayWant(entry) {
		item, err := p.read(ctx, entry)
		if err != nil {
			return err
		}
		if p.options.Live && item.Unfinished() && entry.Turn.Status == rollout.InProgress {
			p.Running = append(p.Running, item.Doc)
			return nil
		}
		p.keep(entry, item)
	}
	p.visited = append(p.visited, keyOf(entry))
	return nil
}

// mayWant rules out what can be told without reading it.
func (p *feedPass) mayWant(entry history.Entry) bool {
	if p.options.Messages {
		return entry.Item != nil && !entry.Item.Command
	}
	return !p.options.ForScripts || !endsCompletedTurn(entry)
}

func (p *feedPass) keep(entry history.Entry, item TranscriptItem) {
	isMessage := item.Type == render.UserMessage || item.Type == render.AgentMessage
	if p.options.Messages && !isMessage {
		return
	}
	if !p.options.ForScripts {
		// Among messages alone, a review's findings are there only as the message that repeats them.
		onlyCopy := p.options.Messages && item.Type == render.AgentMessage
		repeats := isRepeat(entry) && !onlyCopy
		if item.Empty() || repeats {
			return
		}
		item = TranscriptItem{Entry: render.Entry{Doc: item.Doc}}
	}
	p.Items = append(p.Items, item)
	if !endsCompletedTurn(entry) {
		p.left--
	}
}

func endsCompletedTurn(entry history.Entry) bool {
	return entry.Item == nil && entry.Turn.Status == rollout.Completed
}
