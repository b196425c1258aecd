package rawjson

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// A Builder writes one object, leaving out members that are null. Its zero value
// is an empty object.
type Builder struct {
	text []byte
}

// Typed starts an object with a "type" member.
func Typed(name string) *Builder {
	return new(Builder).Text("type", name)
}

// Grow reserves memory for n more bytes.
func (b *Builder) Grow(n int) *Builder {
	b.text = slices.Grow(b.text, n)
	return b
}

func (b *Builder) name(name string) {
	separator := byte(',')
	if len(b.text) == 0 {
		separator = '{'
	}
	b.text, _ = jsontext.AppendQuote(append(b.text, separator), name)
	b.text = append(b.text, ':')
}

// Raw adds a member whose value is already JSON.
func (b *Builder) Raw(name string, v Value) *Builder {
	if !v.IsNull() {
		b.Grow(len(name) + len(v) + len(`,"":}`)).name(name)
		b.text = append(b.text, v...)
	}
	return b
}

// Text adds a string member.
func (b *Builder) Text(name, s string) *Builder {
	b.name(name)
	b.text, _ = jsontext.AppendQuote(b.text, s) // invalid UTF-8 is replaced as well as reported
	return b
}

// Copy adds the named members of from, with their names in camel case.
func (b *Builder) Copy(from Object, names ...string) *Builder {
	for _, name := range names {
		if v := from.Get(name); !v.IsNull() {
			b.Raw(Camel(name), v)
		}
	}
	return b
}

// Value ends the object and returns it.
func (b *Builder) Value() Value {
	if len(b.text) == 0 {
		return Value("{}")
	}
	return append(b.text, '}')
}

// Array returns the array of the given values.
func Array(elements []Value) Value {
	size := len("[]")
	for _, element := range elements {
		size += len(element) + len(",")
	}
	text := append(make(Value, 0, size), '[')
	for i, element := range elements {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(text, element...)
	}
	return append(text, ']')
}

// Map returns the array of f's results for the elements of v, an empty one if v
// is not an array.
func (v Value) Map(f func(Value) Value) Value {
	var results []Value
	for element := range v.Elements() {
		results = append(results, f(element))
	}
	return Array(results)
}

// Camel respells a snake_case or PascalCase name in camelCase.
func Camel(name string) string {
	camel := make([]byte, 0, len(name))
	for i := range len(name) {
		switch c := name[i]; {
		case c == '_':
		case i == 0 && 'A' <= c && c <= 'Z':
			camel = append(camel, c-'A'+'a')
		case i > 0 && name[i-1] == '_' && 'a' <= c && c <= 'z':
			camel = append(camel, c-'a'+'A')
		default:
			camel = append(camel, c)
		}
	}
	return string(camel)
}
