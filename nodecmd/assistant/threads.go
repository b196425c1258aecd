package assistant

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"codex-node/nodecmd/activity"
	"codex-node/nodecmd/catalog"
	"codex-node/nodecmd/render/console"
	"codex-node/nodecmd/request"
)

const threadsDescription = "List the Codex threads on this computer: first those that wait for the user, then those that are running, " +
	"then the most recent. Each comes with its state, what it waits for or last said, its folder and its age."

const threadsParameters = `{"type": "object", "additionalProperties": false, "properties": {
	"state": {"type": "string", "enum": ["waiting", "running", "active", "idle", "all"],
		"description": "Only threads in this state. Active is waiting or running, and idle is neither. The default is all."},` +
	listProperties + `}}`

// lastMessagesTimeout is how long one answer may spend on opening threads. Any that
// it does not reach are given without what they last said.
const lastMessagesTimeout = 5 * time.Second

// phase is what a thread is doing, in the order of the list.
type phase int

const (
	waiting phase = iota
	running
	idle
)

var phasesByState = map[string][]phase{
	"waiting": {waiting},
	"running": {running},
	"active":  {waiting, running},
	"idle":    {idle},
	"all":     {waiting, running, idle},
}

func phaseOf(row catalog.Row) phase {
	switch {
	case row.WaitingOn != "":
		return waiting
	case row.Status == activity.Active:
		return running
	}
	return idle
}

func (a *Assistant) threads(ctx context.Context, p *request.Params) (result, error) {
	const maxState = 32
	state := cmp.Or(strings.ToLower(p.String("state", maxState)), "all")
	list, err := readListArguments(p)
	if err != nil {
		return result{}, err
	}
	phases, known := phasesByState[state]
	if !known {
		return result{}, request.Invalid("state must be waiting, running, active, idle or all")
	}
	rows, err := a.findRows(ctx, list, phases)
	if err != nil {
		return result{}, err
	}
	rows = rows[min(list.skip, len(rows)):]
	if len(rows) == 0 {
		return textResult("No Codex thread on this computer fits that."), nil
	}

	ctx, cancel := context.WithTimeout(ctx, lastMessagesTimeout)
	defer cancel()
	out := newAnswer()
	for i, row := range rows {
		if i == list.limit || out.isFull() {
			out.sayMore(list.skip + i)
			break
		}
		out.describe(row)
		if row.WaitingOn != "" {
			out.quoteField("Asks", row.WaitingFor)
		} else {
			last, _ := a.options.Catalog.LastMessage(ctx, row.ThreadID, 1)
			out.quoteField("Last said", last)
		}
	}
	a.sayHowToAct(out, rows)
	return out.result(), nil
}

// findRows returns the rows in those phases, in order: at least one more than the
// arguments ask for, if there are that many.
func (a *Assistant) findRows(ctx context.Context, list listArguments, phases []phase) ([]catalog.Row, error) {
	query := catalog.ThreadQuery{Cwd: list.cwd, Subfolders: true, Active: true, Limit: math.MaxInt32}
	active, err := a.options.Catalog.Threads(ctx, query)
	if err != nil {
		return nil, err
	}
	rows := active.Rows
	if slices.Contains(phases, idle) {
		query.Active, query.Limit = false, len(rows)+list.skip+list.limit+1
		recent, err := a.options.Catalog.Threads(ctx, query)
		if err != nil {
			return nil, err
		}
		for _, row := range recent.Rows {
			if !slices.ContainsFunc(active.Rows, func(other catalog.Row) bool { return other.ThreadID == row.ThreadID }) {
				rows = append(rows, row)
			}
		}
	}
	rows = slices.DeleteFunc(rows, func(row catalog.Row) bool { return !slices.Contains(phases, phaseOf(row)) })
	slices.SortStableFunc(rows, func(a, b catalog.Row) int { return cmp.Compare(phaseOf(a), phaseOf(b)) })
	return rows, nil
}

// describe starts a thread's paragraph.
func (a *answer) describe(row catalog.Row) {
	state := "idle"
	switch {
	case row.WaitingOn == activity.Question:
		state = "waiting for an answer"
	case row.WaitingOn != "":
		state = "waiting for approval"
	case row.Status == activity.Active:
		state = "running"
	case row.Failed:
		state = "its last turn failed"
	}
	a.startThread(row.ThreadID, state+", last active "+age(row.UpdatedAt), row.Title(), row.Cwd)
}

func (a *answer) startThread(id, facts, title, folder string) {
	a.say("threadId %q: %s", id, facts)
	a.quoteField("Title", title)
	a.quoteField("Folder", folder)
}

func age(unixSeconds int64) string {
	return console.RelativeTime(time.Unix(unixSeconds, 0), time.Now())
}

func (a *Assistant) sayHowToAct(out *answer, rows []catalog.Row) {
	if phaseOf(rows[0]) == waiting {
		out.say(`The user answers a wait in Codex itself, or with "Open in terminal" on the thread in the Control UI. No tool can.`)
	}
	if a.options.Level == Control {
		out.say("If the Gateway's owner asks, the nodes tool (action invoke, node %q) can act on a thread that is open in Codex's daemon: "+
			`command %s with {"threadId","text"} starts or steers a turn, and %s with {"threadId"} ends one.`,
			a.options.NodeName, SendCommand, InterruptCommand)
	}
}
