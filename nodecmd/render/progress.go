package render

import (
	"cmp"
	"slices"
	"time"

	"codex-node/nodecmd/activity"
	"codex-node/nodecmd/daemon"
	"codex-node/store/rawjson"
	"codex-node/store/rollout"
	said "codex-node/store/words"
)

// ProgressID is the id of the item that Progress returns.
const ProgressID = "progress"

// maxShownCalls is how many calls or requests one item shows, so that it stays
// within what the Control UI reads as Markdown.
const maxShownCalls = 4

// Progress says what an active thread is doing. It says as of when, since a page that
// shows it is never refreshed. folder is the thread's.
func Progress(folder string, state activity.State, now time.Time) Entry {
	d := Doc{ID: ProgressID, Type: Other, folder: folder}
	asOf := phrase(words("as of " + now.Format("15:04:05 MST")))
	if state.Wait != nil {
		d.wait(state.Wait, asOf, now)
		d.howToAnswer(state.WaitsKnown)
		return d.entry()
	}
	d.line(phrase(title("Working"), words("for "+elapsed(state.StartedAt, now))), asOf)
	for _, call := range firstCalls(state.Running) {
		d.line(phrase(words("Started " + elapsed(call.At, now) + " ago and not finished:")))
		d.openCall(call, len(state.Running))
	}
	if len(state.Running) > 0 && !state.WaitsKnown {
		d.line(phrase(words("It may be running, or waiting for your approval in the window that has this thread open.")))
	}
	return d.entry()
}

func (d *Doc) wait(wait *activity.Wait, asOf []Span, now time.Time) {
	heading := "⚠ Waiting for your approval"
	isForm := slices.ContainsFunc(wait.Requests, func(r daemon.Request) bool { return r.Kind == daemon.Form })
	if wait.On == activity.Question || isForm {
		heading = "⚠ Waiting for your answer"
	}
	var asker []Span
	if wait.InSubAgent {
		asker = phrase(words("asked by a sub-agent"))
	}
	d.line(phrase(title(heading), words("for "+elapsed(wait.Since, now))), asker, asOf)

	for _, request := range firstCalls(wait.Requests) {
		d.request(wait, request)
	}
	if len(wait.Requests) == 0 {
		if len(wait.Calls) > 1 {
			d.line(phrase(words("It is about one of these:")))
		}
		for _, call := range firstCalls(wait.Calls) {
			d.openCall(call, len(wait.Calls))
			d.line(labelled("Reason:", call.Arguments.Get("justification").Text()))
		}
	}
}

// howToAnswer says where to answer. reachable means that a terminal of ours is sure to show the prompt.
func (d *Doc) howToAnswer(reachable bool) {
	if reachable {
		d.line(phrase(words("“Open in terminal” lets you answer it.")))
	} else {
		d.line(phrase(words("“Open in terminal” lets you answer it, unless the thread is open in a window that does not use Codex's daemon: then answer it there.")))
	}
}

func (d *Doc) request(wait *activity.Wait, request daemon.Request) {
	call, recorded := wait.Call(request)
	d.code("", request.Message, outputLimit)
	switch {
	case request.Kind == daemon.Form:
		d.line(labelled("Asked by the MCP server", request.Server))
	case len(request.Questions) > 0:
		d.questions(request.Questions)
	case request.Command != "":
		// What is approved is the daemon's command, which need not be the call's.
		d.code("sh", said.Command(request.Command), commandLimit)
		if request.Cwd != d.folder {
			d.line(labelled("In", request.Cwd))
		}
	case recorded:
		d.openCall(call, len(wait.Requests))
	default:
		for _, call := range firstCalls(wait.Calls) {
			d.openCall(call, len(wait.Calls))
		}
	}
	d.line(labelled("Reason:", request.Reason))
	if len(request.Choices) > 0 {
		choices := [][]Span{}
		for _, choice := range request.Choices {
			choices = append(choices, phrase(literal(choice)))
		}
		choices[0] = slices.Insert(choices[0], 0, words("Choices:"))
		d.line(choices...)
	}
}

// openCall adds one of the item's calls. The more calls it has, the less is shown of each.
func (d *Doc) openCall(call rollout.OpenCall, calls int) {
	share := limit{bytes: commandLimit.bytes / min(calls, maxShownCalls), lines: commandLimit.lines}
	item := call.Item.Object()
	switch {
	case call.IsQuestion():
		d.questions(daemon.ParseQuestions(call.Arguments.Get("questions")))
	case item.Get("type").Is("commandExecution"):
		d.code("sh", said.Command(field(item, "command")), share)
	case item.Get("type").Is("fileChange"):
		fileChange(d, item)
	default:
		d.line(labelled("Tool", toolOf(item, call)))
		d.code("", textOf(call.Arguments), share)
	}
}

func toolOf(item rawjson.Object, call rollout.OpenCall) string {
	if server := field(item, "server"); server != "" {
		return server + "." + field(item, "tool")
	}
	return cmp.Or(call.Name, "unknown")
}

// questions adds lines and not a block of code, which a phone would not wrap.
func (d *Doc) questions(queries []daemon.Query) {
	for _, query := range queries[:min(len(queries), maxListed)] {
		d.line(phrase(literal(query.Text)))
		for i, option := range query.Options[:min(len(query.Options), maxListed)] {
			d.option(i+1, option.Label, option.Description)
		}
	}
}

func firstCalls[T any](all []T) []T { return all[:min(len(all), maxShownCalls)] }

// elapsed is never negative, although the clock may have been set back.
func elapsed(since, now time.Time) string {
	return max(0, now.Sub(since)).Truncate(time.Second).String()
}
