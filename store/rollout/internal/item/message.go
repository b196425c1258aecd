package item

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	"codex-node/store/rawjson"
	"codex-node/store/rollout/internal/record"
)

// userContent lists the text and attachments of a user_message event.
func userContent(p rawjson.Object) rawjson.Value {
	var content []rawjson.Value
	if message := p.Get("message"); len(bytes.TrimSpace(message.Bytes())) > 0 {
		content = append(content, textInput(message, p.Get("text_elements")))
	}
	images, _ := interleave(p.Get("image_order"),
		attachments("image", "url", p.Get("images"), p.Get("image_details")),
		attachments("image", "fileId", p.Get("file_ids"), p.Get("file_id_details")))
	content = append(content, images...)
	content = append(content, attachments("localImage", "path", p.Get("local_images"), p.Get("local_image_details"))...)
	content = append(content, audioContent(p)...)
	content = append(content, attachments("localAudio", "path", p.Get("local_audio"), nil)...)
	return rawjson.Array(content)
}

func textInput(text, elements rawjson.Value) rawjson.Value {
	return rawjson.Typed("text").Raw("text", text).
		Raw("text_elements", elements.Map(func(element rawjson.Value) rawjson.Value {
			return new(rawjson.Builder).Copy(element.Object(), "byte_range", "placeholder").Value()
		})).Value()
}

// attachments pairs each source with the detail in the same position.
func attachments(inputType, field string, sources, details rawjson.Value) []rawjson.Value {
	var inputs []rawjson.Value
	detail := slices.Collect(details.Elements())
	for source := range sources.Elements() {
		input := rawjson.Typed(inputType).Raw(field, source)
		if len(inputs) < len(detail) {
			input.Raw("detail", detail[len(inputs)])
		}
		inputs = append(inputs, input.Value())
	}
	return inputs
}

// interleave merges the two lists as order says, or puts one after the other if
// order does not account for exactly these entries.
func interleave(order rawjson.Value, inline, files []rawjson.Value) (merged []rawjson.Value, ordered bool) {
	all := slices.Concat(inline, files)
	for source := range order.Elements() {
		from := &inline
		if source.Is("file") {
			from = &files
		}
		if len(*from) == 0 {
			return all, false
		}
		merged, *from = append(merged, (*from)[0]), (*from)[1:]
	}
	if len(merged) < len(all) {
		return all, false
	}
	return merged, true
}

func audioContent(p rawjson.Object) []rawjson.Value {
	inline := attachments("audio", "url", p.Get("audio"), nil)
	if p.Get("audio_references").IsNull() {
		return inline
	}
	var references []rawjson.Value
	allFiles := true
	for reference := range p.Get("audio_references").Elements() {
		references = append(references, mediaInput("audio", reference.Object()))
		allFiles = allFiles && !reference.Get("file_id").IsNull()
	}
	if merged, ordered := interleave(p.Get("audio_order"), inline, references); allFiles && ordered {
		return merged
	}
	return references
}

// userInput converts one part of a UserMessage item.
func userInput(part rawjson.Value) rawjson.Value {
	p := part.Object()
	inputType := rawjson.Camel(p.Get("type").Text())
	if inputType == "text" {
		return textInput(p.Get("text"), p.Get("text_elements"))
	}
	return mediaInput(inputType, p)
}

// mediaInput converts any part but text. One of a new type keeps its text, if it has any.
func mediaInput(inputType string, p rawjson.Object) rawjson.Value {
	return rawjson.Typed(inputType).Raw("url", p.Get("image_url").Or(p.Get("audio_url"))).
		Copy(p, "file_id", "detail", "name", "path", "text").Value()
}

func agentMessage(id, text rawjson.Value, p rawjson.Object) *rawjson.Builder {
	b := start("agentMessage", id).Raw("text", text).Copy(p, "phase", "delivery", "questions")
	if citation := p.Get("memory_citation").Object(); citation != nil {
		b.Raw("memoryCitation", new(rawjson.Builder).
			Copy(citation, "entries").Raw("threadIds", citation.Get("rolloutIds")).Value())
	}
	if moderation := p.Get("moderation").Object(); moderation != nil {
		b.Raw("moderation", new(rawjson.Builder).
			Copy(moderation, "moderated", "display", "promptWellbeingResults").Value())
	}
	return b
}

// JoinText joins the texts of a list of content parts.
func JoinText(parts rawjson.Value, separator string) string {
	var texts []string
	for part := range parts.Elements() {
		if text := part.Get("text"); text.IsString() {
			texts = append(texts, text.Text())
		}
	}
	return strings.Join(texts, separator)
}

func reasoning(id rawjson.Value, records []record.Record) *rawjson.Builder {
	var summary, content []rawjson.Value
	for _, r := range records {
		switch text := r.Get("text"); {
		case !text.IsString():
		case r.Kind == record.Reasoning:
			summary = append(summary, text)
		case r.Kind == record.RawReasoning:
			content = append(content, text)
		}
	}
	return start("reasoning", id).Raw("summary", rawjson.Array(summary)).Raw("content", rawjson.Array(content))
}

// HookFragments returns the fragments of a message that hooks sent to the model in
// the user's role, and nil for any other message.
func HookFragments(message rawjson.Object) rawjson.Value {
	var fragments []rawjson.Value
	for part := range message.Get("content").Elements() {
		runID, text := hookElement(part.Get("text").Bytes())
		if !part.Get("type").Is("input_text") || strings.TrimSpace(runID) == "" || text == "" {
			return nil
		}
		fragments = append(fragments, new(rawjson.Builder).Text("text", text).Text("hookRunId", runID).Value())
	}
	if fragments == nil {
		return nil
	}
	return rawjson.Array(fragments)
}

// hookElement reads the XML element that source begins with, if it holds only text.
func hookElement(source []byte) (runID, text string) {
	decoder := xml.NewDecoder(bytes.NewReader(bytes.TrimSpace(source)))
	token, _ := decoder.Token() // there is no token after an error
	element, ok := token.(xml.StartElement)
	if !ok {
		return "", ""
	}
	for _, attribute := range element.Attr {
		if attribute.Name.Local == "hook_run_id" {
			runID = attribute.Value
		}
	}
	var content []byte
	for {
		switch token, _ := decoder.Token(); token := token.(type) {
		case xml.CharData:
			content = append(content, token...)
		case xml.EndElement:
			return runID, string(content)
		case xml.StartElement, nil:
			return "", ""
		}
	}
}

func enteredReview(id rawjson.Value, p rawjson.Object) *rawjson.Builder {
	return start("enteredReviewMode", id).Raw("review", p.Get("user_facing_hint").Or(rawjson.Quote("Review requested.")))
}

func exitedReview(id rawjson.Value, p rawjson.Object) *rawjson.Builder {
	output := p.Get("review_output").Object()
	var review strings.Builder
	review.WriteString(strings.TrimSpace(output.Get("overall_explanation").Text()))
	findings := slices.Collect(output.Get("findings").Elements())
	switch {
	case len(findings) > 1:
		review.WriteString("\n\nFull review comments:")
	case len(findings) == 1:
		review.WriteString("\n\nReview comment:")
	case review.Len() == 0:
		review.WriteString("Reviewer failed to output a response.")
	}
	for _, finding := range findings {
		location := finding.Get("code_location")
		span := location.Get("line_range")
		fmt.Fprintf(&review, "\n\n- %s — %s:%s-%s", finding.Get("title").Text(),
			location.Get("absolute_file_path").Text(), span.Get("start"), span.Get("end"))
		for line := range strings.Lines(finding.Get("body").Text()) {
			review.WriteString("\n  " + trimLineEnd(line))
		}
	}
	return start("exitedReviewMode", id).Text("review", strings.TrimSpace(review.String()))
}

func trimLineEnd(line string) string {
	return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
}
