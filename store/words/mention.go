package words

import (
	"regexp"
	"strings"
)

// maxMentionLink is the longest link, in bytes, that is taken for a mention.
const maxMentionLink = 1024

var mentionLink = regexp.MustCompile(`^\[([$@][^\]\n]+)\]\((?:(?:app|plugin|skill|mcp|thread)://[^)\n]*|[^)\n]*(?i:SKILL\.md))\)$`)

// withoutMentionLinks restores a typed $skill or @plugin, which clients turn into a
// link that leads nowhere for a reader.
func withoutMentionLinks(message string) string {
	if !strings.Contains(message, "[$") && !strings.Contains(message, "[@") {
		return message
	}
	return rewrite(message, "[", func(at int) (string, int) {
		rest := message[at:min(len(message), at+maxMentionLink)]
		end := 1 + strings.IndexAny(rest[1:], "[)")
		match := mentionLink.FindStringSubmatch(rest[:end+1])
		if match == nil {
			return "", 0
		}
		return match[1], len(match[0])
	})
}
