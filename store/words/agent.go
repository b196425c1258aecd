package words

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// The model's own citations are set off by characters of private use.
const (
	citationStart     = "\uE200"
	citationSeparator = "\uE202"
	citationEnd       = "\uE201"
)

// bareArchive is the one directive that the model is also told to write without braces.
const bareArchive = "::archive-thread"

// Agent returns the Markdown of an agent's message with its directives spelled out,
// and without the markup that only a client has a use for.
func Agent(message string) string { return AgentIn("", message) }

// AgentIn is like Agent, and gives the paths in directives relative to a folder.
func AgentIn(folder, message string) string {
	if !mayHaveDirectives(message) {
		return message
	}
	a := answer{folder: folder, text: strings.ReplaceAll(message, "\r\n", "\n"), unclosed: map[string]bool{}}
	rewritten := rewrite(a.text, ":<【"+citationStart, a.replace)
	if rewritten == a.text {
		return message
	}
	return strings.TrimRight(strings.TrimLeft(rewritten, "\n"), " \t\n")
}

// mayHaveDirectives spares most messages a closer look.
func mayHaveDirectives(message string) bool {
	return slices.ContainsFunc([]string{"{", "</", "【", citationStart, bareArchive}, func(sign string) bool {
		return strings.Contains(message, sign)
	})
}

// answer is an agent's message while it is rewritten.
type answer struct {
	folder, text string
	// unclosed holds the closing marks that the rest of the text is known to lack.
	unclosed map[string]bool
	// closings holds the lines that will end the containers whose openings were removed.
	closings []string
}

func (a *answer) replace(at int) (replacement string, length int) {
	rest := a.text[at:]
	if n := a.closeContainer(at); n > 0 {
		return "", n
	}
	switch rest[0] {
	case ':':
		return a.directive(at)
	case '<':
		return a.element(at)
	}
	return citation(rest)
}

func (a *answer) startsLine(at int) bool { return at == 0 || a.text[at-1] == '\n' }

// isLine reports whether a line that says only s starts at an offset.
func (a *answer) isLine(at int, s string) bool {
	if !a.startsLine(at) {
		return false
	}
	line, _, _ := strings.Cut(a.text[at:], "\n")
	return strings.TrimSpace(line) == s
}

// find returns where a closing mark is in the rest of the text, or -1.
func (a *answer) find(rest, closing string) int {
	if a.unclosed[closing] {
		return -1
	}
	at := strings.Index(rest, closing)
	a.unclosed[closing] = at < 0
	return at
}

// openContainer reports whether a container that starts before rest has its closing
// line. Containers of one kind do not nest.
func (a *answer) openContainer(rest, closing string) bool {
	if slices.Contains(a.closings, closing) || a.find(rest, "\n"+closing) < 0 {
		return false
	}
	a.closings = append(a.closings, closing)
	return true
}

// closeContainer returns the length of the innermost container's closing, if that is here.
func (a *answer) closeContainer(at int) int {
	last := len(a.closings) - 1
	if last < 0 || !a.isLine(at, a.closings[last]) {
		return 0
	}
	length := len(a.closings[last])
	a.closings = a.closings[:last]
	return length
}

func (a *answer) directive(at int) (replacement string, length int) {
	const maxColons = 3
	source := a.text[at:]
	afterColons := strings.TrimLeft(source, ":")
	colons := len(source) - len(afterColons)
	name := leadingName(afterColons)
	if colons > maxColons {
		return source[:colons], colons
	}
	isContainer := colons == maxColons && slices.Contains(containers, name) && a.startsLine(at)
	spell := spellingOf(name)
	if spell == nil && !isContainer {
		return "", 0
	}
	if a.isLine(at, bareArchive) {
		return spell(directive{}), len(bareArchive)
	}
	d, rest, ok := parseDirective(afterColons[len(name):])
	d.folder = a.folder
	source = source[:len(source)-len(rest)]
	switch {
	case !ok:
	case !isContainer:
		return cmp.Or(spell(d), source), len(source)
	case a.openContainer(rest, ":::"):
		return bold(cmp.Or(d.get("title"), d.get("subject"))) + "\n", len(source)
	}
	return source, len(source)
}

func (a *answer) element(at int) (replacement string, length int) {
	tag, rest := cutOpeningTag(a.text[at:])
	opening, closing := "<"+tag+">", "</"+tag+">"
	if tag == "proposed_plan" && a.startsLine(at) && a.openContainer(rest, closing) {
		return "**Plan**\n", len(opening)
	}
	if tag != "oai-mem-citation" && tag != "heartbeat" {
		return "", 0
	}
	// In prose that only mentions the tag, no element follows it.
	if !strings.HasPrefix(strings.TrimLeft(rest, " \t\n"), "<") {
		return "", 0
	}
	end := a.find(rest, closing)
	if end < 0 {
		return "", 0
	}
	length = len(opening) + end + len(closing)
	if tag == "heartbeat" {
		fields, others := children(rest[:end], "automation_id", "decision", "message")
		if fields["message"] != "" && others == nil {
			return plain(entities.Replace(fields["message"])), length
		}
	} else if fields, others := children(rest[:end], "citation_entries", "rollout_ids", "thread_ids"); len(fields) > len(others) {
		return "", length // Codex notes which memories were used, and shows nothing
	}
	return a.text[at : at+length], length
}

var (
	fileCitation  = regexp.MustCompile(`^【F:([^†【】\n]+)†L(\d+)(?:-L(\d+))?】`)
	modelCitation = regexp.MustCompile(`^` + citationStart + `(\w+)` + citationSeparator + `([^` + citationStart + citationEnd + `\n]*)` + citationEnd)
)

func citation(rest string) (replacement string, length int) {
	if match := fileCitation.FindStringSubmatch(rest); match != nil {
		return "(" + location(match[1], match[2], match[3]) + ")", len(match[0])
	}
	match := modelCitation.FindStringSubmatch(rest)
	if match == nil {
		return "", 0
	}
	switch match[1] {
	case "cite", "filecite": // these name results that only the model saw
		return "", len(match[0])
	case "visualize":
		if path := parseJSON(match[2]).Get("path").Text(); path != "" {
			return sentence("Visualization:", path), len(match[0])
		}
	}
	return "", 0
}

// containers are the directives whose content follows them, up to a line of three colons.
var containers = []string{"writing", "task-stub"}
