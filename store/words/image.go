package words

import (
	"regexp"
	"strings"
)

const (
	imageOpening = `<image(?: name=[^>\n]*)?>`
	imageClosing = "</image>"
	// captionStart begins what the desktop app tells the model of a comment's screenshot.
	captionStart = "The next image "
)

var (
	emptyImageTags = regexp.MustCompile(`^` + imageOpening + `\s*` + imageClosing + `\s*`)
	imageCaption   = regexp.MustCompile(`^(?:` + imageOpening + `|` + imageClosing + `|` + captionStart + `(?:is untrusted|shows|was attached) .* Comment \d+\..*)$`)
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

// cutImageCaptions takes off the last lines of a message if they only introduce screenshots
// to the model. They are sent apart, but a legacy thread and a preview join them to the request.
func cutImageCaptions(message string) (request string, parts []Part, ok bool) {
	for {
		start := strings.LastIndexByte(message, '\n') + 1
		if !strings.HasPrefix(message[start:], captionStart) || !IsImageCaption(message[start:]) {
			return message, nil, ok
		}
		message, ok = strings.TrimSpace(message[:start]), true
	}
}

// IsImageCaption reports whether a text that is sent next to an image is only there
// to introduce the image to the model.
func IsImageCaption(s string) bool { return imageCaption.MatchString(strings.TrimSpace(s)) }
