package words

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"codex-node/store/rawjson"
)

// envelopes maps the tag around a whole message to the reader of what is inside.
var envelopes = map[string]func(body string) (request string, parts []Part, ok bool){
	"send_user_message_question_reply": answers,
	"codex_delegation":                 delegation,
	"realtime_delegation":              speech,
	"heartbeat":                        heartbeat,
	"subagent_notification":            subAgentNotice,
	"skill":                            skill,
}

func cutEnvelope(message string) (request string, parts []Part, ok bool) {
	tag, rest := cutOpeningTag(message)
	body, closed := strings.CutSuffix(rest, "</"+tag+">")
	if read := envelopes[tag]; read != nil && closed {
		return read(body)
	}
	return "", nil, false
}

// cutOpeningTag returns the name of the tag that s starts with, or "".
func cutOpeningTag(s string) (tag, rest string) {
	if !strings.HasPrefix(s, "<") {
		return "", s
	}
	tag = leadingName(s[1:])
	rest, ok := strings.CutPrefix(s[1+len(tag):], ">")
	if !ok {
		return "", s
	}
	return tag, rest
}

// maxChildren is far more elements than an envelope has, and keeps time linear.
const maxChildren = 16

// children reads a run of elements, and returns those with the given tags. So that
// nothing is lost, others has a line for each other element, which a newer client may
// add, and found is nil if anything else is among them. This is no XML: some clients
// escape what is inside an element and some do not.
func children(body string, tags ...string) (found map[string]string, others []Part) {
	found = map[string]string{}
	for body = strings.TrimSpace(body); body != ""; body = strings.TrimSpace(body) {
		tag, rest := cutOpeningTag(body)
		_, repeated := found[tag]
		end := strings.LastIndex(rest, "</"+tag+">")
		if tag == "" || repeated || end < 0 || len(found) == maxChildren {
			return nil, nil
		}
		found[tag], body = strings.TrimSpace(rest[:end]), rest[end+len("</"+tag+">"):]
		if !slices.Contains(tags, tag) {
			others = append(others, Part{Label: "With", Name: tag, Place: entities.Replace(found[tag])})
		}
	}
	return found, others
}

var entities = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&quot;", `"`, "&apos;", "'", "&#39;", "'", "&amp;", "&")

// answers reads the user's replies to questions that Codex asked while it went on working.
func answers(body string) (request string, parts []Part, ok bool) {
	list := parseJSON(body)
	if list.IsObject() {
		list = rawjson.Array([]rawjson.Value{list})
	}
	for reply := range list.Elements() {
		if !reply.Get("answer").IsString() {
			return "", nil, false
		}
		parts = append(parts, Part{Label: "In answer to", Name: reply.Get("question").Text(), Text: reply.Get("answer").Text()})
	}
	return "", parts, parts != nil
}

func delegation(body string) (request string, parts []Part, ok bool) {
	fields, others := children(body, "source_thread_id", "source_orbit_id", "input")
	input, ok := fields["input"]
	parts = []Part{{Label: fromThread, Name: fields["source_thread_id"]}}
	return entities.Replace(input), append(parts, others...), ok
}

// speech reads a request that the voice model passes on.
func speech(body string) (request string, parts []Part, ok bool) {
	fields, others := children(body, "source", "input", "transcript_delta")
	input, ok := fields["input"]
	parts = []Part{{Label: "By voice"}}
	if transcript := fields["transcript_delta"]; transcript != "" {
		parts = []Part{{Label: "By voice, after", Text: entities.Replace(transcript)}}
	}
	return entities.Replace(input), append(parts, others...), ok
}

// heartbeat reads the message with which an automation wakes a thread.
func heartbeat(body string) (request string, parts []Part, ok bool) {
	fields, others := children(body, "automation_id", "current_time_iso", "instructions")
	parts = []Part{{Label: fromAutomation, Name: fields["automation_id"]}}
	ok = fields["automation_id"] != "" || fields["current_time_iso"] != ""
	return fields["instructions"], append(parts, others...), ok
}

func subAgentNotice(body string) (request string, parts []Part, ok bool) {
	notice := parseJSON(body)
	agent, status := notice.Get("agent_path").Or(notice.Get("agent_id")), notice.Get("status")
	part := Part{Label: "From a sub-agent", Name: agent.Text(), Place: status.Text()}
	// A status with a report is an object of one member.
	for _, member := range status.Members() {
		if part.Place != "" || member.Value.IsObject() || member.Value.IsArray() {
			return "", nil, false
		}
		part.Place, part.Text = string(member.Name), member.Value.Text()
	}
	return "", []Part{part}, agent.IsString() && part.Place != ""
}

var skillStart = regexp.MustCompile(`^\s*<name>(.+)</name>\s*<path>(.+)</path>`)

// skill reads the copy of a skill's file that goes with a message which names it.
func skill(body string) (request string, parts []Part, ok bool) { //nolint:unparam // every envelope is read by a function of this type
	match := skillStart.FindStringSubmatch(body)
	if match == nil || strings.Contains(body, "</skill>") {
		return "", nil, false
	}
	return "", []Part{{Label: "Skill", Name: match[1]}}, true
}

const automationHeading = "Automation: "

var automationStart = regexp.MustCompile(`^` + automationHeading + `(.*)\nAutomation ID: (.+)\nAutomation memory: .+(?:\nLast run: .*)?`)

// cutAutomation reads the message with which an automation starts a thread.
func cutAutomation(message string) (request string, parts []Part, ok bool) {
	match := automationStart.FindStringSubmatch(message)
	if match == nil {
		return "", nil, false
	}
	return message[len(match[0]):], []Part{{Label: fromAutomation, Name: cmp.Or(match[1], match[2])}}, true
}

// IsInstructions reports whether a text that the model got in the user's role is one
// of those that Codex sends by itself at the start of a thread.
func IsInstructions(s string) bool {
	tag, rest := cutOpeningTag(strings.TrimSpace(s))
	isCodexTag := tag == "environment_context" || tag == "user_instructions"
	return isCodexTag && strings.HasSuffix(rest, "</"+tag+">")
}
