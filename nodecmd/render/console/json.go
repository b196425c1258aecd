package console

import (
	"fmt"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store/text"
)

// PrintJSON prints one value, indented, and flushes.
func (c *Console) PrintJSON(value any) error {
	encoded, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	c.printEscaped(encoded)
	c.Print("\n")
	return c.Flush()
}

// PrintJSONLine prints one value on one line.
func (c *Console) PrintJSONLine(value any) error {
	encoded, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err != nil {
		return err
	}
	c.printEscaped(encoded)
	c.Print("\n")
	return nil
}

// PrintJSONArray prints a value on each line, and flushes. It encodes one at a
// time, since a transcript can be large.
func PrintJSONArray[T any](c *Console, values []T) error {
	c.Print("[")
	separator := "\n  "
	for _, v := range values {
		encoded, err := json.Marshal(v, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
		if err != nil {
			return err
		}
		c.Print(separator)
		c.printEscaped(encoded)
		separator = ",\n  "
	}
	c.Print("\n]\n")
	return c.Flush()
}

// printEscaped prints JSON with the same meaning, and with nothing that could
// steer a terminal. JSON itself escapes only the controls below the space.
func (c *Console) printEscaped(encoded []byte) {
	printed := 0
	for i, b := range encoded {
		if b <= '~' {
			continue
		}
		r, size := utf8.DecodeRune(encoded[i:])
		if unicode.IsControl(r) || text.IsBidiControl(r) {
			fmt.Fprintf(c.out, `%s\u%04x`, encoded[printed:i], r)
			printed = i + size
		}
	}
	_, _ = c.out.Write(encoded[printed:])
}
