package render

import (
	"slices"
	"strings"

	"codex-node/store/paths"
	"codex-node/store/rawjson"
)

// maxQueries is far more than one web search holds, and keeps its line within an
// item's limit.
const maxQueries = 32

func mcpToolCall(d *Doc, item rawjson.Object) {
	heading := slices.Concat(phrase(title("MCP tool"), literal(field(item, "tool"))), labelled("on", field(item, "server")))
	d.line(heading, outcome(item), duration(item))
	d.data(item.Get("arguments"))
	result := item.Get("result")
	fields := result.Object()
	switch content := contentText(fields.Get("content")); {
	case content != "":
		d.section("Result", func() { d.code("", content, outputLimit) })
	case !fields.Get("content").IsNull():
		d.section("Result", func() { d.data(fields.Get("structuredContent")) })
	default:
		d.section("Result", func() { d.data(result) })
	}
	d.section("Error", func() { d.failure(item.Get("error")) })
}

func dynamicToolCall(d *Doc, item rawjson.Object) {
	d.line(toolName("Tool", item, "tool"), outcome(item), duration(item))
	d.data(item.Get("arguments"))
	d.section("Result", func() { d.code("", contentText(item.Get("contentItems")), outputLimit) })
	d.section("Error", func() { d.failure(item.Get("error")) })
}

func functionCallOutput(d *Doc, item rawjson.Object) {
	if delivered(d, item) {
		return
	}
	d.line(toolName("Output of tool", item, "name"))
	d.code("", contentText(item.Get("output")), outputLimit)
}

func toolName(heading string, item rawjson.Object, nameField string) []Span {
	return slices.Concat(phrase(title(heading), literal(field(item, nameField))), labelled("in", field(item, "namespace")))
}

// section puts a label above whatever add adds, if it adds anything.
func (d *Doc) section(label string, add func()) {
	start := len(d.Blocks)
	add()
	if len(d.Blocks) > start {
		d.Blocks = slices.Insert(d.Blocks, start, Block{Kind: Line, Spans: phrase(words(label + ":"))})
	}
}

// contentText joins the parts of a tool's result, naming those that are not text.
func contentText(content rawjson.Value) string {
	var lines []string
	for part := range listOf(content) {
		if line := contentPart(part); !isBlank(line) {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

func contentPart(part rawjson.Value) string {
	fields := part.Object()
	if resource := fields.Get("resource").Object(); resource != nil {
		return strings.TrimSpace("[resource " + field(resource, "uri") + "]\n" + field(resource, "text"))
	}
	kind := strings.ToLower(field(fields, "type"))
	for _, medium := range [...]string{"image", "audio"} {
		if strings.HasSuffix(kind, medium) {
			return "[" + strings.TrimSpace(medium+" "+field(fields, "mimeType")) + "]"
		}
	}
	return textOf(fields.Get("text").Or(part))
}

var collabTitles = map[string]string{
	"spawnAgent":     "Start an agent",
	"sendInput":      "Message to an agent",
	"sendMessage":    "Message to an agent",
	"followupTask":   "Task for an agent",
	"resumeAgent":    "Resume an agent",
	"interruptAgent": "Interrupt an agent",
	"closeAgent":     "Close an agent",
	"listAgents":     "List the agents",
	"wait":           "Wait for agents",
}

func collabAgentToolCall(d *Doc, item rawjson.Object) {
	tool := field(item, "tool")
	heading := phrase(title("Agent tool"), literal(tool))
	if known, ok := collabTitles[tool]; ok {
		heading = phrase(title(known))
	}
	d.line(heading, labelled("model", field(item, "model")), outcome(item))
	d.code("", field(item, "prompt"), outputLimit)
	var states strings.Builder
	for _, agent := range item.Get("agentsStates").Object() {
		state := agent.Value.Object()
		if field(state, "status") == "pendingInit" { // as every agent is that has just been started
			continue
		}
		report := strings.TrimSpace(textOf(state.Get("status").Or(agent.Value)) + "\n" + field(state, "message"))
		writeAll(&states, string(agent.Name), ": ", report, "\n")
	}
	d.section("Agents", func() { d.code("", states.String(), outputLimit) })
}

func subAgentActivity(d *Doc, item rawjson.Object) {
	var event Span
	switch kind := field(item, "kind"); kind {
	case "started", "completed":
		event = words(kind)
	case "interacted":
		event = words("was sent a message")
	case "interrupted":
		event = alert(kind)
	default:
		event = literal(kind)
	}
	name := textOf(item.Get("agentPath").Or(item.Get("agentThreadId")))
	d.line(phrase(title("Agent"), literal(name), event), labelled("model", field(item, "model")))
}

func webSearch(d *Doc, item rawjson.Object) {
	action := item.Get("action").Object()
	switch kind, url := field(action, "type"), field(action, "url"); {
	case kind == "openPage" && url != "":
		d.line(phrase(title("Opened the web page"), literal(url)), outcome(item))
	case kind == "findInPage" && url != "":
		d.line(phrase(title("Searched the web page"), literal(url)), labelled("for", field(action, "pattern")), outcome(item))
	default:
		queries := []string{field(item, "query"), textOf(action.Get("query").Or(action.Get("pattern")))}
		for query := range listOf(action.Get("queries")) {
			queries = append(queries, textOf(query))
		}
		phrases := [][]Span{phrase(title("Web search"))}
		for i, query := range queries[:min(len(queries), maxQueries)] {
			if !slices.Contains(queries[:i], query) {
				phrases = append(phrases, phrase(literal(query)))
			}
		}
		d.line(append(phrases, outcome(item))...)
	}
	d.section("Results", func() { d.code("", searchResults(item.Get("results")), outputLimit) })
}

func searchResults(results rawjson.Value) string {
	var lines strings.Builder
	for result := range listOf(results) {
		fields := result.Object()
		line := strings.TrimSpace(field(fields, "title") + " " + field(fields, "url"))
		if line == "" {
			line = textOf(result)
		}
		writeAll(&lines, line, "\n")
	}
	return lines.String()
}

func imageView(d *Doc, item rawjson.Object) {
	d.line(phrase(title("Viewed the image"), literal(paths.Relative(d.folder, field(item, "path")))), outcome(item))
}

func imageGeneration(d *Doc, item rawjson.Object) {
	d.line(phrase(title("Image generation")), labelled("saved as", paths.Relative(d.folder, field(item, "savedPath"))), outcome(item))
	d.code("", field(item, "revisedPrompt"), outputLimit)
	d.section("Error", func() { d.failure(item.Get("failure")) })
}
