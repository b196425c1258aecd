package render

import (
	"iter"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store/rawjson"
)

// A tool can put anything into an item. The functions in this file accept a value
// of any type where one type is expected, so that one odd field spoils no other.

var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// listOf yields an array's elements. Any other value counts as a list of one.
func listOf(v rawjson.Value) iter.Seq[rawjson.Value] {
	if v.IsArray() {
		return v.Elements()
	}
	return func(yield func(rawjson.Value) bool) {
		if !v.IsNull() {
			yield(v)
		}
	}
}

// textOf returns a string's content, and any other value as its JSON.
func textOf(v rawjson.Value) string {
	switch {
	case v.IsNull():
		return ""
	case v[0] == '"': // a string that is cut short has no text
		return strings.ToValidUTF8(v.Text(), "\uFFFD")
	default:
		return strings.ToValidUTF8(string(v), "\uFFFD")
	}
}

// field returns the text of an object's member.
func field(o rawjson.Object, name string) string { return textOf(o.Get(name)) }

// proseOf returns the words in a string, in a list of them, or in an object that
// wraps one, as paragraphs.
func proseOf(v rawjson.Value) string {
	var paragraphs []string
	for part := range listOf(v) {
		if s := textOf(part.Get("text").Or(part.Get("message")).Or(part)); !isBlank(s) {
			paragraphs = append(paragraphs, s)
		}
	}
	return strings.Join(paragraphs, "\n\n")
}

func isBlank(s string) bool { return strings.TrimSpace(s) == "" }
