package words

import (
	"strings"

	"codex-node/store/paths"
)

// A directive is written :name{key="value" key=value}, on one line, with up to three
// colons. It may have a [label] before the braces.
type directive struct {
	label      string
	attributes map[string]string
	folder     string // the thread's, or empty
}

// get returns an attribute's value, and a path relative to the thread's folder.
func (d directive) get(key string) string {
	value := strings.TrimSpace(d.attributes[key])
	if isPathKey(key) {
		return paths.Relative(d.folder, value)
	}
	return value
}

func leadingName(s string) string {
	const nameBytes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	return s[:len(s)-len(strings.TrimLeft(s, nameBytes))]
}

// parseDirective reads what follows a directive's name. rest is what it did not
// read, also when it fails, so that no caller need read the same text again.
func parseDirective(s string) (d directive, rest string, ok bool) {
	if strings.HasPrefix(s, "[") {
		d.label, s, ok = cutLabel(s)
		if !ok {
			return d, s, false
		}
	}
	s, ok = strings.CutPrefix(s, "{")
	d.attributes = map[string]string{}
	for ok {
		s = strings.TrimLeft(s, " \t,")
		if rest, closed := strings.CutPrefix(s, "}"); closed {
			return d, rest, true
		}
		key := leadingName(s)
		s, ok = strings.CutPrefix(strings.TrimLeft(s[len(key):], " \t"), "=")
		if _, repeated := d.attributes[key]; repeated || !ok {
			break
		}
		d.attributes[key], s, ok = cutValue(strings.TrimLeft(s, " \t"), isPathKey(key))
	}
	return d, s, false
}

// cutLabel reads text in brackets, which may hold further pairs of them.
func cutLabel(s string) (label, rest string, ok bool) {
	depth, escaped := 0, false
	for i := range len(s) {
		switch {
		case s[i] == '\n':
			return "", s[i:], false
		case escaped:
			escaped = false
		case s[i] == '\\':
			escaped = true
		case s[i] == '[':
			depth++
		case s[i] == ']':
			depth--
		}
		if depth == 0 {
			return strings.NewReplacer(`\[`, "[", `\]`, "]").Replace(s[1:i]), s[i+1:], true
		}
	}
	return "", "", false
}

func isPathKey(key string) bool { return key == "cwd" || key == "path" || key == "file" }

// cutValue reads a bare or quoted value. A backslash escapes only the quote, since
// Windows paths are written with single ones. Such a path may even end in one.
func cutValue(s string, isPath bool) (value, rest string, ok bool) {
	if !strings.HasPrefix(s, `"`) && !strings.HasPrefix(s, "'") {
		end := strings.IndexAny(s, " \t\n}")
		if end < 0 {
			return "", "", false
		}
		return s[:end], s[end:], end > 0
	}
	quote, escaped := s[:1], false
	for i := 1; i < len(s); i++ {
		if s[i] == '\n' {
			return "", s[i:], false
		}
		if s[i] == quote[0] {
			endsPath := isPath && followsValue(s[i+1:])
			if !escaped || endsPath {
				return strings.ReplaceAll(s[1:i], `\`+quote, quote), s[i+1:], true
			}
		}
		escaped = s[i] == '\\' && !escaped
	}
	return "", "", false
}

// followsValue reports whether s starts with a directive's end or its next attribute.
func followsValue(s string) bool {
	s = strings.TrimLeft(s, " \t")
	return strings.HasPrefix(s, "}") || strings.HasPrefix(s[len(leadingName(s)):], "=")
}
