package rawjson

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// maxDepth is the deepest nesting that is accepted, and the deepest that Codex
// itself reads. It bounds the work of removing duplicate names.
const maxDepth = 127

// Repair returns text as strictly valid JSON, or nil if it is not JSON. Invalid
// UTF-8 and halves of surrogate pairs become U+FFFD, and of duplicate names the
// last one counts. Text that needs no repair is returned without a copy.
func Repair(text []byte) Value {
	text = bytes.Trim(text, " \t\r\n")
	if tooDeep(text) {
		return nil
	}
	if jsontext.Value(text).IsValid() {
		return text
	}
	repaired, err := jsontext.AppendFormat(nil, text, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err != nil {
		return nil
	}
	return withoutDuplicates(repaired)
}

func tooDeep(v Value) bool {
	if bytes.Count(v, []byte("{"))+bytes.Count(v, []byte("[")) <= maxDepth {
		return false
	}
	_, deepest := v.measure()
	return deepest > maxDepth
}

func withoutDuplicates(v Value) Value {
	if v.IsArray() {
		return v.Map(withoutDuplicates)
	}
	if !v.IsObject() {
		return v
	}
	members := v.Object()
	last := make(map[string]int, len(members))
	for i, member := range members {
		last[string(member.Name)] = i
	}
	var b Builder
	for i, member := range members {
		if last[string(member.Name)] == i {
			b.name(string(member.Name))
			b.text = append(b.text, withoutDuplicates(member.Value)...)
		}
	}
	return b.Value()
}
