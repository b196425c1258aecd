package catalog

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/render"
	"codex-node/nodecmd/request"
	"codex-node/store/history"
)

const (
	// maxRawBytes bounds the Codex item beside each text. The sidebar never shows
	// it, and long command output would otherwise be most of a page.
	maxRawBytes = 32 << 10
	// itemOverhead is more bytes than the names and the type of a TranscriptItem take.
	itemOverhead = 128
	// A run of commands is read whole to find its blocks, and these two bound that work.
	// A run ends at every maxRunCommands-th command of its turn, and a command whose
	// records are longer than maxJoinedRecordBytes stands alone.
	maxRunCommands       = 100
	maxJoinedRecordBytes = 256 << 10
)

// TranscriptItem is an item of Codex's, or a mark of ours. It encodes as the
// Gateway expects it.
type TranscriptItem struct {
	render.Entry
	// Raw is the item that Entry shows, with very long strings shortened. For a run of
	// commands it is the oldest, whose id the Entry has.
	Raw jsontext.Value `json:"raw"`
}

// TranscriptPage is a page of a transcript, newest item first.
type TranscriptPage struct {
	Items []TranscriptItem `json:"items"`
	// NextCursor leads to older items, and is empty if there are none.
	NextCursor string `json:"nextCursor,omitzero"`

	size int // at least its length once escaped
}

// ReadTranscript answers codex.sessionCatalog.transcript.read.v1.
func (c *Catalog) ReadTranscript(ctx context.Context, params []byte, permit *request.Permit) (jsontext.Value, error) {
	query, err := parseHistoryQuery(params, permit)
	if err != nil {
		return nil, err
	}
	page, err := c.Transcript(ctx, query)
	if err != nil {
		return nil, err
	}
	out := newPageBuffer(page.size)
	err = json.MarshalWrite(out, page, pageOptions)
	return out.Bytes(), Explain(err)
}

// Transcript returns a page of a thread as people read it: a run of successful
// commands is one item, each turn ends with a line, and the newest item of a running
// turn says what is happening.
func (c *Catalog) Transcript(ctx context.Context, query HistoryQuery) (TranscriptPage, error) {
	thread, err := c.Thread(ctx, query.ThreadID)
	if err != nil {
		return TranscriptPage{}, err
	}
	var progress []TranscriptItem
	if query.Cursor == "" {
		progress = c.ProgressItems(ctx, query.ThreadID)
	}
	var page TranscriptPage
	scope := scope{"transcript", query.ThreadID}
	err = c.read(ctx, query, scope, func(h *history.History, from history.Place) error {
		p := pager{itemReader: itemReader{history: h, folder: thread.Cwd, permit: query.Permit}, limit: query.Limit}
		for _, item := range progress {
			p.add(step{item: item})
			p.progress = &item.Entry
		}
		err := p.fill(ctx, from)
		page = TranscriptPage{Items: p.items, size: p.heldBytes}
		if p.next != nil {
			page.NextCursor = scope.encodePlace(*p.next)
		}
		return err
	})
	return page, err
}

// A pager fills one page of a transcript.
type pager struct {
	itemReader
	limit int
	items []TranscriptItem
	// progress is the page's first item until another is kept, if the turn is running.
	// The unfinished actions just before it are left out where it shows them.
	progress *render.Entry
	// run has the successful commands that were read and not yet added, newest first.
	run []step
	// next is where the following page starts. It is set once this one is full.
	next *history.Place
}

// A step is an item, and the place from which a page would start with it.
type step struct {
	item  TranscriptItem
	place history.Place
}

func (p *pager) fill(ctx context.Context, from history.Place) error {
	// A cursor names the last of Codex's own items read in its turn, since a migration
	// keeps the ids of those alone, and counts the items read since.
	turn, lastListedID, passed := from.Turn, from.AfterItemID, from.Passed
	for entry := range p.history.Transcript(from) {
		if entry.Place.Turn != turn {
			turn, lastListedID, passed = entry.Place.Turn, "", 0
		}
		entry.Place.AfterItemID, entry.Place.Passed = lastListedID, passed
		if entry.Item == nil || entry.Item.Message || entry.Item.Size() > maxJoinedRecordBytes {
			p.endRun()
		}
		if entry.Item == nil && !hasEnding(entry.Turn) {
			continue
		}
		if p.progress == nil && p.isFullAt(entry.Place) {
			return nil
		}
		item, err := p.read(ctx, entry)
		if err != nil {
			return err
		}
		switch {
		case entry.Item == nil:
		case entry.Item.IsCodexItem():
			lastListedID, passed = item.ID, 0
		default:
			passed++
		}
		p.take(entry, step{item, entry.Place})
	}
	p.endRun()
	return nil
}

// take adds a step to the run of commands or to the page.
func (p *pager) take(entry history.Entry, s step) {
	if p.progress != nil && s.item.Repeats(*p.progress) {
		return
	}
	p.progress = nil
	switch {
	case s.item.Empty(), isRepeat(entry):
	case s.item.Succeeded() && entry.Item.Command && entry.Item.Size() <= maxJoinedRecordBytes:
		p.run = append(p.run, s)
		if entry.Commands%maxRunCommands == 0 {
			p.endRun()
		}
	default:
		p.endRun()
		p.add(s)
	}
}

// endRun adds the run as one item, or as several if it is long. They are filled from
// the oldest command on, so that they are split in the same places wherever a page
// starts, and however many commands follow.
func (p *pager) endRun() {
	slices.Reverse(p.run)
	commands := make([]render.Entry, len(p.run))
	for i, s := range p.run {
		commands[i] = s.item.Entry
	}
	var blocks []step
	for start := 0; start < len(commands); {
		joined, n := render.Join(commands[start:])
		item := TranscriptItem{Entry: joined, Raw: p.run[start].item.Raw}
		start += n
		blocks = append(blocks, step{item, p.run[start-1].place})
	}
	for _, block := range slices.Backward(blocks) {
		p.add(block)
	}
	p.run = nil
}

// add adds an item, unless the page is full.
func (p *pager) add(s step) {
	if p.isFullAt(s.place) {
		return
	}
	size := itemOverhead + escapedTextSize(s.item.ID) + escapedTextSize(s.item.Text) + escapedSize(s.item.Raw)
	if len(p.items) > 0 && p.heldBytes+size > maxPageBytes {
		p.next = &s.place
		return
	}
	p.items = append(p.items, s.item)
	p.heldBytes += size
}

// isFullAt reports whether the page is full, and if it has only now become so, makes
// place the start of the next.
func (p *pager) isFullAt(place history.Place) bool {
	if p.next == nil && len(p.items) == p.limit {
		p.next = new(place)
	}
	return p.next != nil
}
