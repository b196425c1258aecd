package search

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store/paths"
	"codex-node/store/rawjson"
	"codex-node/store/words"
)

// A passage is the text of one item, or of one of a thread's labels.
type passage struct {
	id, kind string
	// text is tidy, and empty if the item has nothing that is searched.
	text string
}

// passageOf picks out what a search looks at: what was said, run and changed, and what
// went wrong. The rest, such as reasoning, diffs and the output of commands that worked,
// is many times larger, and mostly files that every thread of a project has read.
// Changed paths below folder, which may be "", are relative to it.
func passageOf(content jsontext.Value, folder string) passage {
	item := rawjson.Value(content).Object()
	p := passage{id: item.Get("id").Text(), kind: item.Get("type").Text()}
	var t texts
	switch p.kind {
	case "userMessage":
		t.addUserMessage(item.Get("content"))
	case "agentMessage":
		t.add(words.Agent(item.Get("text").Text()))
		t.addFields(item.Get("questions"), "title", "options")
	case "plan":
		t.add(words.Agent(item.Get("text").Text()))
	case "enteredReviewMode":
		t.addValue(item.Get("review"))
	case "exitedReviewMode":
		t.add(words.Agent(item.Get("review").Text()))
	case "functionCallOutput":
		if message, isMessage := words.Delivered(item); isMessage {
			p.kind = "userMessage" // as the transcript shows it
			t.add(message.String())
		}
	case "goal":
		t.addValue(item.Get("objective"))
	case "question":
		t.addQuestions(item.Get("questions"))
	case "commandExecution":
		t.add(words.Command(item.Get("command").Text()))
	case "script":
		t.addValue(item.Get("script"))
		if !hasFailed(item) {
			t.add(upToLastFailure(item.Get("output").Text()))
		}
	case "fileChange":
		for change := range item.Get("changes").Elements() {
			t.add(paths.Relative(folder, change.Get("path").Text()))
			t.add(paths.Relative(folder, change.Get("kind").Get("move_path").Text()))
		}
	case "error":
		t.addValue(item.Get("message"))
	}
	if hasFailed(item) {
		t.addValue(item.Get("aggregatedOutput").Or(item.Get("output")))
		t.addFields(item.Get("result").Get("content").Or(item.Get("contentItems")), "text")
	}
	t.addError(item.Get("error").Or(item.Get("failure")))
	p.text = tidy(strings.Join(t, "\n"))
	return p
}

func hasFailed(item rawjson.Object) bool {
	exitCode, _ := item.Get("exitCode").Int()
	return exitCode != 0 || item.Get("status").Is("failed") || string(item.Get("success")) == "false"
}

// upToLastFailure returns what a script printed up to the end of the last command in it
// that failed. A legacy thread has no other record of such a command.
func upToLastFailure(printed string) string {
	return printed[:max(strings.LastIndex(printed, "\n[exit code "), 0)]
}

type texts []string

func (t *texts) add(s string) {
	if s != "" {
		*t = append(*t, s)
	}
}

func (t *texts) addValue(v rawjson.Value) { t.add(v.Text()) }

// addFields adds a string, or the strings that are reached through lists and through
// fields with the given names.
func (t *texts) addFields(v rawjson.Value, names ...string) {
	t.addValue(v)
	for element := range v.Elements() {
		t.addFields(element, names...)
	}
	object := v.Object()
	for _, name := range names {
		if field := object.Get(name); field != nil {
			t.addFields(field, names...)
		}
	}
}

// nameSigns are what is typed, and shown, before the name of a part of a message.
var nameSigns = map[string]string{"skill": "$", "mention": "@"}

func (t *texts) addUserMessage(content rawjson.Value) {
	for part := range content.Elements() {
		if typed := part.Get("text").Text(); !words.IsImageCaption(typed) {
			t.add(words.User(typed).String())
		}
		if name := part.Get("name").Text(); name != "" {
			t.add(nameSigns[part.Get("type").Text()] + name)
		}
	}
}

// addError adds an error's message and details. A transcript shows all the fields of one
// that has neither.
func (t *texts) addError(failure rawjson.Value) {
	before := len(*t)
	t.addFields(failure, "message", "additionalDetails")
	if len(*t) == before {
		for _, field := range failure.Object() {
			t.addValue(field.Value)
		}
	}
}

func (t *texts) addQuestions(questions rawjson.Value) {
	for question := range questions.Elements() {
		t.addFields(question, "header", "question", "options", "label", "description")
		for answer := range question.Get("answers").Elements() {
			t.add(strings.TrimPrefix(answer.Text(), "user_note: ")) // which Codex's terminal adds
		}
	}
}
