package render

import (
	"slices"
	"strings"
)

// maxQueries is far more than one web search holds, and keeps its line within an
// item's limit.
const maxQueries = 32

func mcpToolCall(d *Doc, item object) {
	heading := slices.Concat(phrase(title("MCP tool"), literal(item.text("tool"))), labelled("on", item.text("server")))
	d.line(heading, outcome(item), duration(item))
	d.data(item.get("arguments"))
	result := item.get("result")
	fields := result.object()
	switch content := contentText(fields.get("content")); {
	case content != "":
		d.section("Result", func() { d.code("", content, outputRoom) })
	case !fields.get("content").absent():
		d.section("Result", func() { d.data(fields.get("structuredContent")) })
	default:
		d.section("Result", func() { d.data(result) })
	}
	d.section("Error", func() { d.failure(item.get("error")) })
}

func dynamicToolCall(d *Doc, item object) {
	d.line(toolName("Tool", item, "tool"), outcome(item), duration(item))
	d.data(item.get("arguments"))
	d.section("Result", func() { d.code("", contentText(item.get("contentItems")), outputRoom) })
	d.section("Error", func() { d.failure(item.get("error")) })
}

func functionCallOutput(d *Doc, item object) {
	d.line(toolName("Output of tool", item, "name"))
	d.code("", contentText(item.get("output")), outputRoom)
}

func toolName(heading string, item object, field string) []Span {
	return slices.Concat(phrase(title(heading), literal(item.text(field))), labelled("in", item.text("namespace")))
}

// section puts a label above whatever add adds, if it adds anything.
func (d *Doc) section(label string, add func()) {
	start := len(d.Blocks)
	if add(); len(d.Blocks) > start {
		d.Blocks = slices.Insert(d.Blocks, start, Block{Kind: Line, Spans: phrase(words(label + ":"))})
	}
}

// contentText joins the parts of a tool's result, naming those that are not text.
func contentText(content value) string {
	var lines []string
	for part := range content.list() {
		if line := contentPart(part); !isBlank(line) {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

func contentPart(part value) string {
	fields := part.object()
	if resource := fields.get("resource").object(); resource != nil {
		return strings.TrimSpace("[resource " + resource.text("uri") + "]\n" + resource.text("text"))
	}
	kind := strings.ToLower(fields.text("type"))
	for _, medium := range [...]string{"image", "audio"} {
		if strings.HasSuffix(kind, medium) {
			return "[" + strings.TrimSpace(medium+" "+fields.text("mimeType")) + "]"
		}
	}
	return part.or(fields.get("text")).text()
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

func collabAgentToolCall(d *Doc, item object) {
	tool := item.text("tool")
	heading := phrase(title("Agent tool"), literal(tool))
	if known, ok := collabTitles[tool]; ok {
		heading = phrase(title(known))
	}
	d.line(heading, labelled("model", item.text("model")), outcome(item))
	d.code("", item.text("prompt"), outputRoom)
	var states strings.Builder
	for _, agent := range item.get("agentsStates").object() {
		state := agent.value.object()
		report := strings.TrimSpace(agent.value.or(state.get("status")).text() + "\n" + state.text("message"))
		writeAll(&states, agent.name, ": ", report, "\n")
	}
	d.section("Agents", func() { d.code("", states.String(), outputRoom) })
}

func subAgentActivity(d *Doc, item object) {
	var event Span
	switch kind := item.text("kind"); kind {
	case "started", "completed":
		event = words(kind)
	case "interacted":
		event = words("was sent a message")
	case "interrupted":
		event = alert(kind)
	default:
		event = literal(kind)
	}
	name := item.first("agentPath", "agentThreadId").text()
	d.line(phrase(title("Agent"), literal(name), event), labelled("model", item.text("model")))
}

func webSearch(d *Doc, item object) {
	action := item.get("action").object()
	switch kind, url := action.text("type"), action.text("url"); {
	case kind == "openPage" && url != "":
		d.line(phrase(title("Opened the web page"), literal(url)), outcome(item))
	case kind == "findInPage" && url != "":
		d.line(phrase(title("Searched the web page"), literal(url)), labelled("for", action.text("pattern")), outcome(item))
	default:
		queries := []string{item.text("query"), action.first("query", "pattern").text()}
		for query := range action.get("queries").list() {
			queries = append(queries, query.text())
		}
		phrases := [][]Span{phrase(title("Web search"))}
		for i, query := range queries[:min(len(queries), maxQueries)] {
			if !slices.Contains(queries[:i], query) {
				phrases = append(phrases, phrase(literal(query)))
			}
		}
		d.line(append(phrases, outcome(item))...)
	}
	d.section("Results", func() { d.code("", searchResults(item.get("results")), outputRoom) })
}

func searchResults(results value) string {
	var lines strings.Builder
	for result := range results.list() {
		fields := result.object()
		line := strings.TrimSpace(fields.text("title") + " " + fields.text("url"))
		if line == "" {
			line = result.text()
		}
		writeAll(&lines, line, "\n")
	}
	return lines.String()
}

func imageView(d *Doc, item object) {
	d.line(phrase(title("Viewed the image"), literal(item.text("path"))), outcome(item))
}

func imageGeneration(d *Doc, item object) {
	d.line(phrase(title("Image generation")), labelled("saved as", item.text("savedPath")), outcome(item))
	d.code("", item.text("revisedPrompt"), outputRoom)
	d.section("Error", func() { d.failure(item.get("failure")) })
}
