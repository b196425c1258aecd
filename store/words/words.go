// Package words separates what people and the model said from the markup that
// Codex's clients put around it.
//
// Editors and the desktop app wrap a user's message in context and envelopes,
// which [User] takes off. The model writes directives for those clients, which
// [Agent] spells out. Only complete markup of a known kind is touched, and never
// inside code: anything else is somebody's text, and stays. Time is linear in the
// length of a message.
package words

import (
	"cmp"
	"strings"

	"codex-node/store/text"
)

// A Message is what was sent in the user's name, in the order in which to show it.
type Message []Part

// A Part is a line about something attached, or typed text, or a line and then the
// text that was typed about that thing.
type Part struct {
	// Label says in our own words what the thing is. Name and Place are plain text
	// that tells which one. Each may be empty.
	Label, Name, Place string
	// Text is Markdown, as it was typed.
	Text string

	// ambient marks what a client adds unasked, such as the file that was open.
	ambient bool
}

const (
	// maxNesting is how many wrappers are taken off one message. Clients use two
	// at most, and the limit keeps time linear.
	maxNesting = 4
	// maxExcerpt is how much of a quotation names it, in UTF-16 units.
	maxExcerpt = 120
)

// User takes the wrappers off the text of a user's message.
func User(message string) Message { return unwrap(message, maxNesting) }

func unwrap(message string, depth int) Message {
	if depth > 0 && mayBeWrapped(message) {
		if request, parts, ok := cutWrapper(tidy(message)); ok {
			return append(unwrap(strings.TrimSpace(request), depth-1), parts...)
		}
	}
	if strings.TrimSpace(message) == "" {
		return nil
	}
	return Message{{Text: withoutMentionLinks(message)}}
}

// mayBeWrapped spares nearly every message a closer look.
func mayBeWrapped(message string) bool {
	start := strings.TrimLeft(message, leadingSpace)
	if strings.HasPrefix(start, "#") || strings.HasPrefix(start, "<") || strings.HasPrefix(start, automationHeading) {
		return true
	}
	return strings.Contains(message, imageClosing) || strings.Contains(message, captionStart)
}

// cutWrapper returns what the outermost wrapper holds, and the rest of what it says.
func cutWrapper(message string) (request string, parts []Part, ok bool) {
	for _, cut := range []func(string) (string, []Part, bool){cutBrowserContext, cutContext, cutEnvelope, cutImageTags, cutImageCaptions, cutAutomation} {
		if request, parts, ok := cut(message); ok {
			return request, parts, true
		}
	}
	return "", nil, false
}

const leadingSpace = " \t\r\n\uFEFF"

func tidy(message string) string {
	return strings.ReplaceAll(strings.TrimSpace(strings.TrimLeft(message, leadingSpace)), "\r\n", "\n")
}

// String returns the message's texts and the names of its attachments, a line or more for each.
func (m Message) String() string {
	var lines []string
	for _, part := range m {
		for _, line := range []string{part.Name, part.Place, part.Text} {
			if line != "" {
				lines = append(lines, line)
			}
		}
	}
	return strings.Join(lines, "\n")
}

// Title returns the part of a user's message that best names a thread: the first
// thing typed, or else the first thing attached. It may have several lines.
func Title(message string) string {
	title := User(message).Title()
	if title == "" && strings.HasPrefix(message, captionStart) { // Codex has cut the comment off its preview
		return "Comment on a page"
	}
	return title
}

// Title is like the function of that name.
func (m Message) Title() string {
	for _, part := range m {
		if part.Text != "" && !part.ambient {
			return afterUnknownContext(part.Text)
		}
	}
	for _, part := range m {
		if !part.ambient {
			return part.caption()
		}
	}
	if len(m) > 0 {
		return m[0].caption()
	}
	return ""
}

func (p Part) caption() string {
	if p.Name == "" {
		return cmp.Or(p.Label, p.Text)
	}
	return p.Label + ": " + p.Name
}

func excerpt(s string) string { return text.AbbreviateLine(s, maxExcerpt) }
