package rawjson

import (
	"reflect"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// walk decodes v with this package alone; numbers and literals stay as text.
func walk(v Value) any {
	switch {
	case v.IsObject():
		members := map[string]any{}
		for _, member := range v.Object() {
			members[string(member.Name)] = walk(v.Get(string(member.Name)))
		}
		return members
	case v.IsArray():
		elements := []any{}
		for element := range v.Elements() {
			elements = append(elements, walk(element))
		}
		return elements
	case v.IsString():
		return v.Text()
	default:
		var scalar any
		_ = json.Unmarshal(v, &scalar)
		return scalar
	}
}

func FuzzValue(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,"]\\",{"b\"\u0063":null}], "" : { } ,"e":-1.5e3 }`, ` [ true , [ ] ] `, `{"a":1,"a":{"b":2,"b":null}}`,
		`"\ud83d\ude00"`, `"\ud83d"`, "\"\xff\"", `{"a":"b`, `{"a`, `{"a\`, `[}{]`, `{"a":}`, ``,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		walk(text) // ends, whatever the text
		repaired := Repair(text)
		if repaired == nil {
			if jsontext.Value(text).IsValid() && !tooDeep(skipSeparators(text)) {
				t.Fatalf("%q is refused", text)
			}
			return
		}
		var want any
		if !jsontext.Value(repaired).IsValid() {
			t.Fatalf("%q became %q", text, repaired)
		} else if json.Unmarshal(repaired, &want) != nil {
			return // a number too large for a float64
		}
		if got := walk(repaired); !reflect.DeepEqual(got, want) {
			t.Fatalf("%s: got %#v, want %#v", repaired, got, want)
		}
	})
}

func TestOfDuplicateNamesTheLastCounts(t *testing.T) {
	if got := string(Repair([]byte(`{"a":1,"b":[{"c":1,"\u0063":null}],"a":2}`))); got != `{"b":[{"c":null}],"a":2}` {
		t.Errorf("got %s", got)
	}
}
