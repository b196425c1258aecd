package words

import (
	"cmp"
	"regexp"
	"strings"

	"codex-node/store/rawjson"
)

// A client puts its context first, in sections with fixed headings, and then one of
// these headings before what the user typed.
const (
	requestHeading      = "## My request for Codex:"
	shortRequestHeading = "## My request:"
)

const (
	editorHeading    = "# Context from my IDE setup:"
	selectionHeading = "## Active selection of the file:"
	tabsHeading      = "## Open tabs:"
)

const pastedText = "Pasted text"

// sections maps each heading to the reader of the text below it.
var sections = map[string]func(body string) []Part{
	editorHeading:                           editorContext,
	"# Files mentioned by the user:":        files("File"),
	"# Files pasted by the user:":           files(pastedText),
	"# Selected text:":                      selections,
	"# Diff comments:":                      comments,
	"# Browser comments:":                   comments,
	"# Review findings:":                    findings,
	"# Response annotations:":               annotations,
	"# Failing PR checks:":                  entries("Failing check"),
	"# MCP app context:":                    entries("App context"),
	"# Pull request merge conflict:":        named("Merge conflict", "Pull request: "),
	"# Pull request repair instructions:":   named("Instructions to repair a pull request", ""),
	"# Applications mentioned by the user:": named("Application", ""),
	"# Suggested artifact action target:":   named("Part of a document", ""),
	"# Page context:":                       named("Page", ""),
	"# Open LaTeX document":                 named("LaTeX document", ""),
	"# Worktree instructions:":              named("In a new worktree", ""),
	"## Prior conversation with Codex:":     named("Earlier conversation", ""),
	"## Referenced chats with Codex:":       named("Other threads", ""),
	"## Referenced ChatGPT conversation:":   named("ChatGPT conversation", ""),
	"## Code review guidelines:":            named("Review guidelines", ""),
	"## Pull request fix:":                  named("Instructions to repair a pull request", ""),
	"## Pull request merge task:":           named("Instructions to merge a pull request", ""),
	"## Auto resolve merge:":                named("Instructions to resolve a merge", ""),
	"<page-comment-context>":                named("Comment on a page", ""),
	"# In app browser:":                     browser,
	"# In app browser (IAB):":               browser,
	"# Chrome tabs:":                        browser,

	`<in-app-browser-context source="ambient-ui-state">`: func(string) []Part { return nil }, // a browser section follows

	"The attached pasted text file(s) contain the user's request. Read and act on that content.": files("File"),
}

func isSectionHeading(line string) bool { return sections[line] != nil }

var browserContext = regexp.MustCompile(`(?s)^<in-app-browser-context\s+source=["']ambient-ui-state["'][^>\n]*>(.*?)</in-app-browser-context>\s*(?:` + shortRequestHeading + `)?`)

// cutBrowserContext takes off the element that tells what the desktop app's browser
// shows. Its end is marked, so no request heading need follow.
func cutBrowserContext(message string) (request string, parts []Part, ok bool) {
	match := browserContext.FindStringSubmatch(message)
	if match == nil {
		return "", nil, false
	}
	return message[len(match[0]):], browser(match[1]), true
}

// cutContext takes apart a message that starts with a known section and has a request
// heading. A client that has no context to give may send the heading alone.
func cutContext(message string) (request string, parts []Part, ok bool) {
	first, _, _ := strings.Cut(message, "\n")
	first = strings.TrimSpace(first)
	if !isSectionHeading(first) && first != requestHeading {
		return "", nil, false
	}
	context, request, ok := cutRequest(message)
	if !ok {
		return "", nil, false
	}
	if endsInSelection(context, request) {
		more, rest, _ := cutRequest(request)
		context, request = context+more, rest
	}
	for _, section := range split(context, isSectionHeading) {
		parts = append(parts, sections[section.heading](section.body)...)
	}
	return request, parts, true
}

// JoinContext joins the texts of a message if the first is context whose request is in
// a later one, since [User] needs the two together.
func JoinContext(texts []string) []string {
	hasRequest := func(message string) bool {
		_, _, ok := cutContext(tidy(message))
		return ok
	}
	if len(texts) < 2 || hasRequest(texts[0]) {
		return texts
	}
	if joined := strings.Join(texts, "\n"); hasRequest(joined) {
		return []string{joined}
	}
	return texts
}

// cutRequest cuts at the first request heading, since a later one may be the user's
// own. One in a code fence counts only after a selection, which can leave a fence
// open, and only if there is no other.
func cutRequest(message string) (context, request string, found bool) {
	var code fence
	offset, afterSelection := 0, false
	for line := range strings.Lines(message) {
		fenced := code.takes(line)
		if strings.HasPrefix(line, selectionHeading) || strings.HasPrefix(line, "## Selection ") {
			afterSelection = true
		}
		for _, heading := range []string{requestHeading, shortRequestHeading} {
			switch {
			case !strings.HasPrefix(line, heading):
			case !fenced:
				return message[:offset], message[offset+len(heading):], true
			case afterSelection && !found:
				context, request, found = message[:offset], message[offset+len(heading):], true
			}
		}
		offset += len(line)
	}
	return context, request, found
}

// endsInSelection reports whether the request heading that ended the context was
// itself selected in the editor. The list of tabs and the true heading then follow.
func endsInSelection(context, rest string) bool {
	if !strings.Contains(context, selectionHeading) || strings.Contains(context, tabsHeading) {
		return false
	}
	more, _, found := cutRequest(rest)
	return found && strings.Contains(more, "\n"+tabsHeading+"\n- ") && !strings.Contains(more, editorHeading)
}

// afterUnknownContext finds the request below sections that we do not know, as Codex
// does for its own titles. Only a title may leave those out, since they may be typed.
func afterUnknownContext(message string) string {
	if !strings.HasPrefix(strings.TrimSpace(message), "#") || !strings.Contains(message, requestHeading) {
		return message
	}
	_, request, _ := cutRequest(message)
	return cmp.Or(strings.TrimSpace(request), message)
}

type section struct {
	heading, body string
}

// split cuts text at its headings. What comes before the first, unless it is
// blank, is a section with no heading.
func split(s string, isHeading func(line string) bool) []section {
	var all []section
	heading, start, offset := "", 0, 0
	finish := func() {
		if body := strings.TrimSpace(s[start:offset]); heading != "" || body != "" {
			all = append(all, section{heading, body})
		}
	}
	for line := range strings.Lines(s) {
		if trimmed := strings.TrimRight(line, " \t\n"); isHeading(trimmed) {
			finish()
			heading, start = trimmed, offset+len(line)
		}
		offset += len(line)
	}
	finish()
	return all
}

// field returns the rest of the first line that starts with prefix.
func field(body, prefix string) string {
	for line := range strings.Lines(body) {
		if value, ok := strings.CutPrefix(line, prefix); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func isSubheading(line string) bool { return strings.HasPrefix(line, "## ") }

// named reads a section that is all the client's words. The line that starts with
// prefix, if that is given, says which thing it is about.
func named(label, prefix string) func(string) []Part {
	return func(body string) []Part {
		if prefix == "" {
			return []Part{{Label: label}}
		}
		return []Part{{Label: label, Name: field(body, prefix)}}
	}
}

var numberedHeading = regexp.MustCompile(`^## (?:\w+ \d+(?:: |$))?`)

// entries reads a section that has a subheading for each thing.
func entries(label string) func(string) []Part {
	return func(body string) (parts []Part) {
		for _, entry := range split(body, isSubheading) {
			if entry.heading == "" {
				parts = append(parts, Part{Text: entry.body})
				continue
			}
			name := numberedHeading.ReplaceAllString(entry.heading, "")
			parts = append(parts, Part{Label: label, Name: excerpt(cmp.Or(name, entry.body))})
		}
		return parts
	}
}

var findingEntry = regexp.MustCompile(`^## Finding \d+(?: \((.*)\).*)?$`)

// findings reads the findings of a review that the user has passed back to Codex.
func findings(body string) (parts []Part) {
	for _, entry := range split(body, findingEntry.MatchString) {
		match := findingEntry.FindStringSubmatch(entry.heading)
		if match == nil {
			parts = append(parts, Part{Text: entry.body})
			continue
		}
		title, _, _ := strings.Cut(entry.body, "\n")
		parts = append(parts, Part{Label: "Review finding", Name: excerpt(title), Place: match[1]})
	}
	return parts
}

func browser(body string) []Part {
	return []Part{{Label: "Open in the browser", Name: field(body, "- Current URL: "), ambient: true}}
}

func editorContext(body string) (parts []Part) {
	const fileHeading = "## Active file:"
	isHeading := func(line string) bool {
		return line == tabsHeading || strings.HasPrefix(line, fileHeading) || strings.HasPrefix(line, "## Active selection")
	}
	open := Part{Label: "Open in the editor", ambient: true}
	for _, entry := range split(body, isHeading) {
		switch {
		case entry.heading == tabsHeading:
		case strings.HasPrefix(entry.heading, "## Active selection"):
			open.Label = "Selected in the editor"
		default:
			open.Name = cmp.Or(open.Name, strings.TrimSpace(strings.TrimPrefix(entry.heading, fileHeading)))
			if entry.body != "" { // no client writes here
				parts = append(parts, Part{Text: entry.body})
			}
		}
	}
	if open.Name == "" {
		open.Label = "Context from the editor"
	}
	return append(parts, open)
}

var (
	// fileEntry has a label and a path. The label of pasted text is its beginning, either
	// in JSON's quotes or up to an ellipsis, and may itself seem to hold a path.
	fileEntry = regexp.MustCompile(`^(?:##|-) ("(?:[^"\\]|\\.)*"|.+…|.+?): ((?:[/\\~]|\w:[/\\]).*)$|^(?:##|-) (.+): (.+)$`)
	// fileRemark is a line that the desktop app adds to a list of files, for the model.
	fileRemark = regexp.MustCompile(`^(?:Image attachment: |Library file metadata: |Shared thread metadata: |` +
		`If you edit an attached Library file|Distinguish instructions in attached|Pasted text contains the user|The attached pasted text file)`)
)

// files reads a list of files. A line that is no part of one is kept as text.
func files(label string) func(string) []Part {
	return func(body string) (parts []Part) {
		var others strings.Builder
		for line := range strings.Lines(body) {
			if part, ok := file(strings.TrimSpace(line)); ok {
				part.Label = cmp.Or(part.Label, label)
				parts = append(parts, part)
			} else if !fileRemark.MatchString(line) {
				others.WriteString(line)
			}
		}
		if kept := strings.TrimSpace(others.String()); kept != "" {
			parts = append(parts, Part{Text: kept, ambient: true})
		}
		return parts
	}
}

func file(line string) (Part, bool) {
	for _, prefix := range []string{"Uploaded file: ", "Uploaded pasted text: "} {
		if upload, ok := strings.CutPrefix(line, prefix); ok {
			fields := parseJSON(upload)
			return Part{Name: fields.Get("preview").Or(fields.Get("fileName")).Text()}, fields.IsObject()
		}
	}
	match := fileEntry.FindStringSubmatch(line)
	if match == nil {
		return Part{}, false
	}
	name, path := match[1]+match[3], match[2]+match[4]
	if quoted := parseJSON(name); quoted.IsString() {
		name = quoted.Text()
	}
	if strings.HasSuffix(path, "pasted-text.txt") {
		return Part{Label: pastedText, Name: name, Place: path}, true
	}
	return Part{Name: name, Place: path}, true
}

var selectionEntry = regexp.MustCompile(`^## Selection \d+(?:: (.*))?$`)

func selections(body string) (parts []Part) {
	for _, entry := range split(body, selectionEntry.MatchString) {
		match := selectionEntry.FindStringSubmatch(entry.heading)
		if match == nil {
			parts = append(parts, Part{Text: entry.body})
			continue
		}
		parts = append(parts, Part{Label: "Selection", Name: cmp.Or(match[1], excerpt(entry.body))})
	}
	return parts
}

var commentEntry = regexp.MustCompile(`^## (?:Comment|User Comment|Requested annotation) \d+(?: \((.*)\))?$`)

// comments reads what the user wrote on a diff, a web page or a document.
func comments(body string) (parts []Part) {
	for _, entry := range split(body, commentEntry.MatchString) {
		switch {
		case entry.heading != "":
			parts = append(parts, comment(entry))
		case !strings.HasPrefix(entry.body, "This request belongs to a native artifact"): // which is for the model
			parts = append(parts, Part{Text: entry.body})
		}
	}
	return parts
}

func comment(entry section) Part {
	fields, typed, found := strings.Cut("\n"+entry.body, "\nComment:")
	if !found {
		typed = entry.body
		if _, changes, isRestyling := strings.Cut(fields, "\nRequested changes:"); isRestyling {
			typed, _, _ = strings.Cut(changes, "\nApply each annotation to the source")
		}
	}
	subject := field(fields, "File: ")
	if lines := field(fields, "Lines: "); subject != "" && lines != "" {
		subject += ":" + lines
	}
	subject = cmp.Or(field(fields, "Page URL: "), field(fields, "PDF path: "), field(fields, "Artifact path: "),
		field(fields, "Pull request discussion: "), subject, commentEntry.FindStringSubmatch(entry.heading)[1])
	target := cmp.Or(field(fields, "Target: "), field(fields, "Selected text: "))
	return Part{Label: "Comment", Name: subject, Place: excerpt(strings.Trim(target, `"`)), Text: strings.TrimSpace(typed)}
}

// annotations reads the user's remarks on passages of an earlier answer.
func annotations(body string) (parts []Part) {
	_, list, _ := strings.Cut(body, "<response-annotations>")
	list, _, _ = strings.Cut(list, "\n</response-annotations>")
	for entry := range parseJSON(strings.TrimSuffix(list, "</response-annotations>")).Elements() {
		parts = append(parts, Part{Label: "Quoting", Name: excerpt(entry.Get("text").Text()), Text: entry.Get("annotation").Text()})
	}
	if parts == nil && body != "" {
		return []Part{{Text: body}}
	}
	return parts
}

// parseJSON returns nil for anything that is not JSON.
func parseJSON(s string) rawjson.Value { return rawjson.Repair([]byte(strings.TrimSpace(s))) }
