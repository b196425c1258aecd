// Package rawjson reads, builds and shortens JSON without decoding it.
//
// An item is mostly text copied from a record, and free-form values must keep
// their key order and their digits, so a [Value] is a slice of the text that it
// came from. Its methods do not validate: on text that is cut short or malformed
// the results are partial, but no call panics. [Repair] validates.
//
// [Fit] shortens a value in memory, and [Stream] one that is too large to hold.
// Both keep it valid and of the same shape. A shortened string ends in
// "… [N bytes left out]". Where that is not enough, a long array or object loses
// its tail to one entry that says "… [N entries left out]".
package rawjson

import (
	"bytes"
	"iter"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// A Value is the text of one JSON value. It is nil when absent.
type Value []byte

// Quote returns s as a JSON string.
func Quote(s string) Value {
	quoted, _ := jsontext.AppendQuote(nil, s) // invalid UTF-8 is replaced as well as reported
	return quoted
}

func (v Value) first() byte {
	if len(v) == 0 {
		return 0
	}
	return v[0]
}

// IsNull reports whether v is null or absent.
func (v Value) IsNull() bool { return len(v) == 0 || v[0] == 'n' }

// IsString reports whether v is a whole string.
func (v Value) IsString() bool { return len(v) > 1 && v[0] == '"' && v[len(v)-1] == '"' }

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return v.first() == '{' }

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return v.first() == '[' }

// IsTrue reports whether v is true.
func (v Value) IsTrue() bool { return v.first() == 't' }

// HasText reports whether v is a string that is not empty.
func (v Value) HasText() bool { return v.IsString() && len(v) > len(`""`) }

// Bytes returns a string's decoded text, which may share v's memory, and nil for
// any other value.
func (v Value) Bytes() []byte {
	if !v.IsString() {
		return nil
	}
	if bytes.IndexByte(v, '\\') < 0 {
		return v[1 : len(v)-1]
	}
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(v)), v) // a bad escape ends the text early
	return text
}

// Text returns a string's text, and "" for any other value.
func (v Value) Text() string { return string(v.Bytes()) }

// Is reports whether v is the string s.
func (v Value) Is(s string) bool { return v.IsString() && string(v.Bytes()) == s }

// Int returns an integer's value.
func (v Value) Int() (int64, bool) {
	if v.IsNull() {
		return 0, false
	}
	n, err := strconv.ParseInt(string(v), 10, 64)
	return n, err == nil
}

// Float returns a number's value.
func (v Value) Float() (float64, bool) {
	if jsontext.Value(v).Kind() != '0' {
		return 0, false
	}
	n, err := strconv.ParseFloat(string(v), 64)
	return n, err == nil
}

// Or returns v, or other if v is null or absent.
func (v Value) Or(other Value) Value {
	if v.IsNull() {
		return other
	}
	return v
}

// Elements yields the elements of an array, and nothing for any other value.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if !v.IsArray() {
			return
		}
		rest := skipSeparators(v[1:])
		for len(rest) > 0 && rest[0] != ']' {
			element := rest.Leading()
			if !yield(element) {
				return
			}
			rest = skipSeparators(rest[len(element):])
		}
	}
}

// A Member is one name and value of an object.
type Member struct {
	Name  []byte
	Value Value
}

// An Object is an object's members, in their order.
type Object []Member

// Members yields the members of an object, and nothing for any other value.
// start is the offset of the member's value in v.
func (v Value) Members() iter.Seq2[int, Member] {
	return func(yield func(start int, member Member) bool) {
		if !v.IsObject() {
			return
		}
		name, rest := nextMember(v[1:])
		for rest != nil {
			value := rest.Leading()
			if !yield(len(v)-len(rest), Member{name, value}) {
				return
			}
			name, rest = nextMember(rest[len(value):])
		}
	}
}

// Object returns the members of an object, and nil for any other value.
func (v Value) Object() Object {
	return v.ObjectIn(make(Object, 0, 8)) // inlined, so that most callers allocate nothing
}

// ObjectIn is like Object, but puts the members in the memory of spare.
func (v Value) ObjectIn(spare Object) Object {
	if !v.IsObject() {
		return nil
	}
	members := spare[:0]
	for _, member := range v.Members() {
		members = append(members, member)
	}
	return members
}

// Get returns the named member's value, or nil.
func (o Object) Get(name string) Value {
	for i := range o {
		if string(o[i].Name) == name {
			return o[i].Value
		}
	}
	return nil
}

// Get returns the value of an object's named member, or nil.
func (v Value) Get(name string) Value { return v.From(name).Leading() }

// From returns all the text from the value of an object's named member on, or
// nil. It reads no further than that member's name.
func (v Value) From(name string) Value {
	if !v.IsObject() {
		return nil
	}
	found, rest := nextMember(v[1:])
	for rest != nil && string(found) != name {
		found, rest = nextMember(rest[len(rest.Leading()):])
	}
	return rest
}

// nextMember returns the name that text begins with, and the text from its value on.
func nextMember(text Value) (name []byte, rest Value) {
	text = skipSeparators(text)
	if text.first() != '"' {
		return nil, nil
	}
	// Names are short and hardly ever have escapes, so a plain loop is the quickest.
	end := 1
	for end < len(text) && text[end] != '"' && text[end] != '\\' {
		end++
	}
	name = text[1:end]
	if end == len(text) || text[end] == '\\' {
		quoted := text.Leading()
		name, end = quoted.Bytes(), len(quoted)-1
	}
	rest = skipSeparators(text[end+1:])
	if len(rest) == 0 {
		return nil, nil
	}
	return name, rest
}

func skipSeparators(text Value) Value {
	for len(text) > 0 && isSeparator(text[0]) {
		text = text[1:]
	}
	return text
}

func isSeparator(c byte) bool { return c == ',' || c == ':' || c <= ' ' }

// Leading returns the value that v begins with: all of v, if that is cut short.
func (v Value) Leading() Value {
	length, _ := v.measure()
	return v[:length]
}

// measure returns the length and the depth of the value that v begins with. The
// length is positive unless v is empty, so that every walk over text ends.
func (v Value) measure() (length, deepest int) {
	depth := 0
	for at := 0; at < len(v); at++ {
		switch v[at] {
		case '"':
			inside := closingQuote(v[at+1:])
			if inside < 0 {
				return len(v), deepest
			}
			at += inside + 1
			if depth == 0 {
				return at + 1, deepest
			}
		case '{', '[':
			depth++
			deepest = max(deepest, depth)
		case '}', ']':
			depth--
			if depth == 0 {
				return at + 1, deepest
			}
			if depth < 0 {
				return max(at, 1), deepest
			}
		case ',', ' ', '\t', '\r', '\n':
			if depth == 0 {
				return max(at, 1), deepest
			}
		}
	}
	return len(v), deepest
}

// strings yields every string in v, names included, with its offset.
func (v Value) strings() iter.Seq2[int, Value] {
	return func(yield func(start int, quoted Value) bool) {
		for at := 0; at < len(v); at++ {
			if v[at] != '"' {
				continue
			}
			quoted := v[at:].Leading()
			if !yield(at, quoted) {
				return
			}
			at += len(quoted) - 1
		}
	}
}

// closingQuote returns the index of the quote that ends a JSON string, or -1.
// text begins just after the opening quote.
func closingQuote(text []byte) int {
	for at := 0; ; at++ {
		next := bytes.IndexByte(text[at:], '"')
		if next < 0 {
			return -1
		}
		at += next
		if !endsInEscape(text[:at]) {
			return at
		}
	}
}

// endsInEscape reports whether text ends in a backslash that is not itself escaped.
func endsInEscape(text []byte) bool {
	end := len(text)
	for end > 0 && text[end-1] == '\\' {
		end--
	}
	return (len(text)-end)%2 == 1
}
