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

// Delegation reads the output of a tool as a message from another thread, which is
// how Codex delivers one. ok is false for any other output.
func Delegation(output string) (message Message, ok bool) {
	if !strings.HasPrefix(strings.TrimLeft(output, leadingSpace), "<codex_delegation>") {
		return nil, false
	}
	request, parts, ok := cutEnvelope(tidy(output))
	if !ok {
		return nil, false
	}
	return append(User(strings.TrimSpace(request)), parts...), true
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

// children reads a run of elements with the given tags. It returns nil if anything
// else is among them, since that would be lost. This is no XML: some clients
// escape what is inside an element and some do not.
func children(body string, tags ...string) map[string]string {
	found := map[string]string{}
	for body = strings.TrimSpace(body); body != ""; body = strings.TrimSpace(body) {
		tag, rest := cutOpeningTag(body)
		if _, repeated := found[tag]; repeated || !slices.Contains(tags, tag) {
			return nil
		}
		end := strings.LastIndex(rest, "</"+tag+">")
		if end < 0 {
			return nil
		}
		found[tag], body = strings.TrimSpace(rest[:end]), rest[end+len("</"+tag+">"):]
	}
	return found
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
	fields := children(body, "source_thread_id", "input")
	input, ok := fields["input"]
	return entities.Replace(input), []Part{{Label: "From another thread", Name: fields["source_thread_id"]}}, ok
}

// speech reads a request that the voice model passes on.
func speech(body string) (request string, parts []Part, ok bool) {
	fields := children(body, "source", "input", "transcript_delta")
	input, ok := fields["input"]
	parts = []Part{{Label: "By voice"}}
	if transcript := fields["transcript_delta"]; transcript != "" {
		parts = []Part{{Label: "By voice, after", Text: entities.Replace(transcript)}}
	}
	return entities.Replace(input), parts, ok
}

// heartbeat reads the message with which an automation wakes a thread.
func heartbeat(body string) (request string, parts []Part, ok bool) {
	fields := children(body, "automation_id", "current_time_iso", "instructions")
	id, ok := fields["automation_id"]
	return fields["instructions"], []Part{{Label: "Automation", Name: id}}, ok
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
	return message[len(match[0]):], []Part{{Label: "Automation", Name: cmp.Or(match[1], match[2])}}, true
}

const imageOpening = `<image(?: name=[^>\n]*)?>`

var (
	emptyImageTags = regexp.MustCompile(`^` + imageOpening + `\s*</image>\s*`)
	imageCaption   = regexp.MustCompile(`^(?:` + imageOpening + `|</image>|The next image (?:is untrusted|shows|was attached) .* Comment \d+\..*)$`)
)

// cutImageTags takes off the pairs of tags that are left where images were.
func cutImageTags(message string) (request string, parts []Part, ok bool) {
	for {
		tags := emptyImageTags.FindString(message)
		if tags == "" {
			return message, parts, parts != nil
		}
		message, parts = message[len(tags):], append(parts, Part{Label: "Image"})
	}
}

// IsImageCaption reports whether a text that is sent next to an image is only there
// to introduce the image to the model.
func IsImageCaption(s string) bool { return imageCaption.MatchString(strings.TrimSpace(s)) }

// IsInstructions reports whether a text that the model got in the user's role is one
// of those that Codex sends by itself at the start of a thread.
func IsInstructions(s string) bool {
	tag, rest := cutOpeningTag(strings.TrimSpace(s))
	isCodexTag := tag == "environment_context" || tag == "user_instructions"
	return isCodexTag && strings.HasSuffix(rest, "</"+tag+">")
}
