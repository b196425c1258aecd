package words

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

// This file words each directive that we know as Markdown.

// directives maps a name to what says it in Markdown. That returns "" for a directive
// which lacks what it should say, and which then stays as it is.
var directives = map[string]func(directive) string{
	"code-comment":        codeComment,
	"codex-file-citation": citedFile,
	"codex-followup":      followUp,
	"git-create-pr":       pullRequest,
	"inbox-item":          inboxItem,
	"automation-update":   automation,
	"git-stage":           says("Staged the changes"),
	"git-commit":          says("Committed the changes"),
	"git-create-branch":   says("Created branch", "branch"),
	"git-push":            says("Pushed", "branch"),
	"created-thread":      says("Started thread", "threadId", "clientThreadId"),
	"archive-thread":      says("Asked to archive this thread", "reason"),
	"archive":             says("Asked to archive this thread", "reason"),
	"codex-inline-vis":    says("Visualization:", "file", "path", "artifact"),
	"artifact-template":   says("Template:", "display_name", "skill_name"),

	"codex-realtime-inline": func(directive) string { return " " }, // it only says where to show the answer
	"codex-annotation": func(d directive) string {
		if d.get("index") == "" {
			return ""
		}
		return "(quote " + plain(d.get("index")) + ")"
	},
}

// spellingOf returns nil for a directive that we do not know. Codex takes every name that
// starts with "git-" for the receipt of an action, whether or not it knows that action.
func spellingOf(name string) func(directive) string {
	action, isGit := strings.CutPrefix(name, "git-")
	if directives[name] != nil || !isGit {
		return directives[name]
	}
	return says("Git: "+plain(action), "url", "branch")
}

// says spells a directive as our words, and the first of those attributes that it has.
func says(ours string, keys ...string) func(directive) string {
	return func(d directive) string {
		value := ""
		for _, key := range keys {
			value = cmp.Or(value, d.get(key))
		}
		return sentence(ours, value)
	}
}

func sentence(ours, value string) string {
	if value == "" {
		return ours + "."
	}
	return ours + " " + code(value) + "."
}

func bold(s string) string {
	if s == "" {
		return ""
	}
	return "**" + plain(s) + "**"
}

func location(file, start, end string) string {
	first, _ := strconv.Atoi(start)
	last, _ := strconv.Atoi(end)
	switch {
	case start == "":
		return code(file)
	case last <= first:
		return code(file + ":" + start)
	}
	return code(file + ":" + start + "-" + end)
}

func codeComment(d directive) string {
	title, body := d.get("title"), d.get("body")
	if title == "" || body == "" {
		return ""
	}
	priority := strings.TrimLeft(d.get("priority"), "Pp")
	if priority != "" && !strings.HasPrefix(strings.ToUpper(title), "[P") {
		title = "[P" + priority + "] " + title
	}
	heading := "- " + bold(title)
	if file := d.get("file"); file != "" {
		heading += " — " + location(file, d.get("start"), d.get("end"))
	}
	return heading + "\n  " + plain(body)
}

func citedFile(d directive) string {
	if d.get("path") == "" {
		return ""
	}
	return location(d.get("path"), d.get("line_range_start"), d.get("line_range_end"))
}

// followUp spells a button that offers the user a next request. Its label is Markdown.
func followUp(d directive) string {
	label, prompt := strings.TrimSpace(d.label), d.get("prompt")
	if label == "" || prompt == "" || label == prompt {
		return cmp.Or(label, plain(prompt))
	}
	return label + " — " + plain(prompt)
}

var webAddress = regexp.MustCompile(`^https?://[\w./%#?=:-]+$`)

func pullRequest(d directive) string {
	ours := "Opened pull request"
	if d.get("isDraft") == "true" {
		ours = "Opened draft pull request"
	}
	if url := d.get("url"); webAddress.MatchString(url) {
		return ours + " <" + url + ">."
	}
	return sentence(ours, cmp.Or(d.get("url"), d.get("branch")))
}

func inboxItem(d directive) string {
	if d.get("title") == "" || d.get("summary") == "" {
		return bold(d.get("title")) + plain(d.get("summary"))
	}
	return bold(d.get("title")) + " — " + plain(d.get("summary"))
}

func automation(d directive) string {
	ours := "Automation"
	if strings.HasPrefix(d.get("mode"), "suggested") {
		ours = "Suggested automation"
	}
	return strings.TrimSpace(sentence(ours, cmp.Or(d.get("name"), d.get("id"))) + " " + plain(d.get("prompt")))
}
