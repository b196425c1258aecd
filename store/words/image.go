package words

import (
	"regexp"
	"strings"
)

const (
	imageOpening = `<image(?: name=[^>\n]*)?>`
	imageClosing = "</image>"
)

var (
	emptyImageTags = regexp.MustCompile(`^` + imageOpening + `\s*` + imageClosing + `\s*`)
	imageCaption   = regexp.MustCompile(`^(?:` + imageOpening + `|` + imageClosing + `|The next image (?:is untrusted|shows|was attached) .* Comment \d+\..*)$`)
)

// cutImageTags takes off the pairs of tags that are left where images were: at the start
// of a message, or on lines of their own at its end.
func cutImageTags(message string) (request string, parts []Part, ok bool) {
	for {
		first := emptyImageTags.FindString(message)
		if first == "" {
			break
		}
		message, parts = message[len(first):], append(parts, Part{Label: "Image"})
	}
	for {
		start := strings.LastIndex(message, "\n<image name=") + 1
		last := message[start:]
		if start == 0 || emptyImageTags.FindString(last) != last {
			return message, parts, parts != nil
		}
		message, parts = message[:start], append(parts, Part{Label: "Image"})
	}
}

// IsImageCaption reports whether a text that is sent next to an image is only there
// to introduce the image to the model.
func IsImageCaption(s string) bool { return imageCaption.MatchString(strings.TrimSpace(s)) }
