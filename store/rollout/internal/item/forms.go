package item

import (
	"codex-node/store/rawjson"
)

// Codex has no item for a question, a checklist or a goal, so these shapes are our own.

// hiddenAnswer stands for the answer to a question that Codex marks as secret.
const hiddenAnswer = "(hidden)"

// question builds the item for a call of request_user_input.
func question(id rawjson.Value, p rawjson.Object, o outcome) *rawjson.Builder {
	replies := o.object().Get("answers")
	questions := p.Get("questions").Map(func(asked rawjson.Value) rawjson.Value {
		q := asked.Object()
		answers := replies.Get(q.Get("id").Text()).Get("answers").Map(func(answer rawjson.Value) rawjson.Value {
			if q.Get("isSecret").Or(q.Get("is_secret")).IsTrue() {
				return rawjson.Quote(hiddenAnswer)
			}
			return answer
		})
		return new(rawjson.Builder).Copy(q, "header", "question", "options").Raw("answers", answers).Value()
	})
	return o.addStatus(start("question", id).Raw("questions", questions), replies != nil)
}

// checklist builds the item for a call of update_plan.
func checklist(id rawjson.Value, p rawjson.Object, o outcome) *rawjson.Builder {
	steps := p.Get("plan").Map(func(step rawjson.Value) rawjson.Value {
		return new(rawjson.Builder).Raw("step", step.Get("step")).Raw("status", camelWord(step.Get("status"))).Value()
	})
	b := start("checklist", id).Copy(p, "explanation").Raw("steps", steps)
	return o.addStatus(b, len(o.output) == 0 || hasAnyPrefix(string(o.output), "Plan updated"))
}

// addStatus adds the status of a call whose result, unless it is the expected one, is
// Codex's reason for refusing the call.
func (o *outcome) addStatus(b *rawjson.Builder, expected bool) *rawjson.Builder {
	if !o.answered || expected || o.verdict == statusInterrupted {
		return b.Text("status", o.status())
	}
	return b.Text("status", statusFailed).Text("error", string(o.output))
}

func goal(id rawjson.Value, p rawjson.Object) *rawjson.Builder {
	return start("goal", id).Copy(p, "objective", "tokenBudget").Raw("status", camelWord(p.Get("status")))
}
