package sample

import (
	"regexp"
	"slices"
	"strings"

	"codex-node/e2e/openclaw"
)

// AssistantQuestions tells a person what Assistant understands.
const AssistantQuestions = `What needs me?    Which thread has "jitter"?`

var (
	nodeTool = regexp.MustCompile(`^codex_\w+_(threads|search|read|events)$`)
	phrase   = regexp.MustCompile(`thread has ("[^"]+")`)
	threadID = regexp.MustCompile(`threadId "([^"]+)"`)
)

// Assistant is a model for the Gateway's assistant that knows only the nodes' tools.
// Asked which thread has a phrase, it searches every computer and reads what it finds.
// Asked for its tools, it names them. Otherwise it lists the threads. Its reply is
// what the tools said.
func Assistant(c openclaw.Conversation) openclaw.Move {
	tools := slices.DeleteFunc(slices.Sorted(slices.Values(c.Tools)), func(name string) bool { return !strings.HasPrefix(name, "codex_") })
	if strings.Contains(c.Prompt, "Which tools") {
		return openclaw.Move{Text: "I have: " + strings.Join(tools, " ")}
	}
	suffix, arguments := "_threads", openclaw.Params{}
	if asked := phrase.FindStringSubmatch(c.Prompt); asked != nil {
		suffix, arguments = "_search", openclaw.Params{"query": asked[1]}
	}
	var moves []openclaw.Move
	for _, tool := range tools {
		if !nodeTool.MatchString(tool) || !strings.HasSuffix(tool, suffix) {
			continue
		}
		moves = append(moves, openclaw.Move{Tool: tool, Arguments: arguments})
		if suffix != "_search" || len(c.Results) < len(moves) {
			continue
		}
		if found := threadID.FindStringSubmatch(c.Results[len(moves)-1]); found != nil {
			moves = append(moves, openclaw.Move{Tool: strings.TrimSuffix(tool, suffix) + "_read", Arguments: openclaw.Params{"threadId": found[1]}})
		}
	}
	if len(c.Results) < len(moves) {
		return moves[len(c.Results)]
	}
	paragraphs := []string{"I am a mock, and can only repeat what the tools say."}
	for i, move := range moves {
		paragraphs = append(paragraphs, "`"+move.Tool+"`:", "````text\n"+c.Results[i]+"\n````")
	}
	return openclaw.Move{Text: strings.Join(paragraphs, "\n\n")}
}
