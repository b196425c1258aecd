package render

import (
	"bytes"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Tools put anything into an item, and none of it may spoil the rest.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// value is a piece of an item's JSON, not yet decoded. Asking it for what it
// does not hold gives nothing rather than an error.
type value []byte

type member struct {
	name  string
	value value
}

type object []member

func (v value) kind() jsontext.Kind { return jsontext.Value(v).Kind() }

func (v value) absent() bool { return len(v) == 0 || v.kind() == 'n' }

// children yields what an array holds, or an object's names and values in turn,
// up to the first damage.
func (v value) children() iter.Seq[value] {
	return func(yield func(value) bool) {
		decoder := jsontext.NewDecoder(bytes.NewBuffer(v), lenient) // reads a Buffer in place
		_, err := decoder.ReadToken()
		for err == nil && decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
			var child jsontext.Value
			if child, err = decoder.ReadValue(); err == nil {
				end := int(decoder.InputOffset())
				if !yield(v[end-len(child) : end]) {
					return
				}
			}
		}
	}
}

func (v value) object() object {
	if v.kind() != '{' {
		return nil
	}
	var name value
	members := make(object, 0, 16)
	for child := range v.children() {
		if name == nil {
			name = child
			continue
		}
		members, name = append(members, member{name.text(), child}), nil
	}
	return members
}

// list yields an array's elements. Any other value counts as a list of one.
func (v value) list() iter.Seq[value] {
	if v.kind() == '[' {
		return v.children()
	}
	return func(yield func(value) bool) {
		if !v.absent() {
			yield(v)
		}
	}
}

// text returns a string's content, and any other value as its JSON.
func (v value) text() string {
	switch {
	case v.absent():
		return ""
	case v.kind() != '"':
		return strings.ToValidUTF8(string(v), "\uFFFD")
	}
	unquoted, _ := jsontext.AppendUnquote(nil, v) // its one fault, bad UTF-8, is mended with U+FFFD
	return string(unquoted)
}

// prose returns the words in a string, in a list of them, or in an object that
// wraps one, as paragraphs.
func (v value) prose() string {
	var paragraphs []string
	for part := range v.list() {
		fields := part.object()
		if s := part.or(fields.first("text", "message")).text(); !isBlank(s) {
			paragraphs = append(paragraphs, s)
		}
	}
	return strings.Join(paragraphs, "\n\n")
}

// or returns preferred if that is present, else v.
func (v value) or(preferred value) value {
	if preferred.absent() {
		return v
	}
	return preferred
}

func (v value) number() (float64, bool) {
	if v.kind() != '0' {
		return 0, false
	}
	n, err := strconv.ParseFloat(string(v), 64)
	return n, err == nil
}

// get returns a field. Of duplicates the last counts, as in Codex.
func (o object) get(name string) value {
	for _, field := range slices.Backward(o) {
		if field.name == name {
			return field.value
		}
	}
	return nil
}

// first returns the first of the named fields that is present.
func (o object) first(names ...string) value {
	for _, name := range names {
		if v := o.get(name); !v.absent() {
			return v
		}
	}
	return nil
}

func (o object) text(name string) string { return o.get(name).text() }

func isBlank(s string) bool { return strings.TrimSpace(s) == "" }
