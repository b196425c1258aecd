package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"codex-node/store/rawjson"
)

// Codex has no items for questions, checklists, scripts and goals. These lay out the
// ones that the rollout reader makes of their records.

// maxListed is far more questions or choices than Codex's tool asks for, which is
// three of each, and bounds the lines of an item.
const maxListed = 10

func question(d *Doc, item rawjson.Object) {
	listed := 0
	for asked := range listOf(item.Get("questions")) {
		listed++
		if listed > maxListed {
			d.line(phrase(words(ellipsis)))
			break
		}
		askedQuestion(d, asked.Object(), field(item, "status"))
	}
	if len(d.Blocks) == 0 {
		d.line(phrase(title("Question")), outcome(item))
	}
	d.section("Error", func() { d.failure(item.Get("error")) })
}

func askedQuestion(d *Doc, q rawjson.Object, status string) {
	var answers []string
	for answer := range listOf(q.Get("answers")) {
		// Codex's terminal puts this prefix on what the user typed besides making a choice.
		answers = append(answers, strings.TrimPrefix(textOf(answer), "user_note: "))
	}
	answer := strings.Join(answers, "\n")
	var state Span
	switch {
	case status == "failed":
		state = alert("not asked")
	case isBlank(answer):
		state = alert("not answered")
	}
	d.line(phrase(title("Question"), literal(field(q, "header"))), phrase(state))
	// These are lines and not a block of code, which a phone would not wrap.
	d.line(phrase(literal(field(q, "question"))))
	options := slices.Collect(listOf(q.Get("options")))
	for i, option := range options[:min(len(options), maxListed)] {
		d.option(i+1, textOf(option.Get("label").Or(option)), textOf(option.Get("description")))
	}
	if strings.Contains(answer, "\n") {
		d.line(phrase(title("Answer")))
		d.code("", answer, outputLimit)
	} else if !isBlank(answer) {
		d.line(phrase(title("Answer"), literal(answer)))
	}
}

// option adds one of the answers that a question offers.
func (d *Doc) option(number int, label, description string) {
	d.line(phrase(words("("+strconv.Itoa(number)+")"), literal(label)), phrase(literal(description)))
}

var stepMarks = map[string]string{"completed": "[x]", "inProgress": "[>]"}

func checklist(d *Doc, item rawjson.Object) {
	var (
		lines []string
		done  int
	)
	for step := range listOf(item.Get("steps")) {
		status := textOf(step.Get("status"))
		if status == "completed" {
			done++
		}
		// A step stays on one line, so that it cannot pass for another.
		name := strings.Join(strings.Fields(textOf(step.Get("step").Or(step))), " ")
		lines = append(lines, cmp.Or(stepMarks[status], "[ ]")+" "+name)
	}
	progress := words(fmt.Sprintf("%d of %d done", done, len(lines)))
	d.line(phrase(title("Checklist")), phrase(progress), phrase(literal(field(item, "explanation"))), outcome(item))
	d.code("", strings.Join(lines, "\n"), outputLimit)
	d.section("Error", func() { d.failure(item.Get("error")) })
}

func script(d *Doc, item rawjson.Object) {
	d.line(phrase(title("Script")), outcome(item), duration(item))
	d.code("js", field(item, "script"), commandLimit)
	d.code("", field(item, "output"), outputLimit)
}

var goalStatuses = map[string]Span{
	"":              {},
	"active":        {},
	"paused":        words("paused"),
	"complete":      words("reached"),
	"blocked":       alert("blocked"),
	"budgetLimited": alert("out of tokens"),
	"usageLimited":  alert("stopped by a usage limit"),
}

func goal(d *Doc, item rawjson.Object) {
	status, known := goalStatuses[field(item, "status")]
	if !known {
		status = literal(field(item, "status"))
	}
	d.line(phrase(title("Goal")), phrase(status), labelled("token budget", field(item, "tokenBudget")))
	d.prose(field(item, "objective"), "")
}
