package state

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/assistant"
	"codex-node/store/text"
)

// maxQuotedKeyBytes is how much of an unknown key a message repeats.
const maxQuotedKeyBytes = 60

// BadSetting is the error for a setting in dir that is well formed, but cannot be used.
func BadSetting(dir, key, flag string, cause error) error {
	return &FileError{
		Path:    filepath.Join(dir, settingsFile),
		Problem: fmt.Sprintf("has a bad %q (%v)", key, cause),
		Fix:     "correct it there, or give " + flag,
	}
}

// loadSettings is load for the one file that people edit. No mistake is passed
// over, since it could be in readOnly, and for the same reason no message advises
// deleting the file. None repeats a value: the notify command may hold a secret.
func loadSettings(path string, settings *Settings) (bool, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	file := settingsText{path, text.TrimBOM(data)}
	if err := file.checkSyntax(); err != nil {
		return true, err
	}
	// A later format has keys that we do not know, and they are not mistakes.
	var header versioned[struct{}]
	if json.Unmarshal(file.data, &header) == nil && header.Version > formatVersion {
		return true, tooNew(path, header.Version)
	}
	if err := file.decode(settings); err != nil {
		return true, err
	}
	if header.Version != formatVersion {
		return true, file.mistake("has no format version", fmt.Sprintf(`put "version": %d in it or, if it is another program's file, check --state-dir`, formatVersion))
	}
	return true, nil
}

// settingsText is the content of a settings file.
type settingsText struct {
	path string
	data []byte
}

func (f settingsText) mistake(problem, fix string) error {
	return &FileError{Path: f.path, Problem: problem, Fix: fix}
}

func (f settingsText) line(offset int64) int { return 1 + bytes.Count(f.data[:offset], []byte("\n")) }

func (f settingsText) checkSyntax() error {
	if !utf8.Valid(f.data) || bytes.IndexByte(f.data, 0) >= 0 {
		return f.mistake("is not in UTF-8", "save it again as UTF-8")
	}
	var whole jsontext.Value
	err := json.Unmarshal(f.data, &whole)
	syntax, malformed := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !malformed && whole.Kind() == '{':
		return nil
	case !malformed || len(bytes.TrimSpace(f.data)) == 0:
		return f.mistake("holds no settings", fmt.Sprintf(`restore it, or write it again in the form {"version": %d, "readOnly": true}`, formatVersion))
	case errors.Is(err, jsontext.ErrDuplicateName):
		key := text.OneLine(syntax.JSONPointer.LastToken(), maxQuotedKeyBytes)
		return f.mistake(fmt.Sprintf("has %q a second time on line %d", key, f.line(syntax.ByteOffset)), "keep the one that you mean")
	}
	before := f.data[:syntax.ByteOffset]
	column := 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	return f.mistake(fmt.Sprintf("is not valid JSON at line %d, column %d", f.line(syntax.ByteOffset), column),
		`correct it there: JSON has a comma between entries and none after the last, plain "double quotes", `+
			`\\ for a backslash, true and false in lower case, and no comments`)
}

// decode reads one key at a time, so that a mistake is reported with its line.
func (f settingsText) decode(settings *Settings) error {
	targets := map[string]any{"version": new(int)}
	for field, value := range reflect.ValueOf(settings).Elem().Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		targets[key] = value.Addr().Interface()
	}
	// After checkSyntax, reading a token or a value cannot fail.
	decoder := jsontext.NewDecoder(bytes.NewReader(f.data))
	_, _ = decoder.ReadToken()
	for decoder.PeekKind() == '"' {
		name, _ := decoder.ReadToken()
		key, offset := name.String(), decoder.InputOffset()
		value, _ := decoder.ReadValue()
		target, known := targets[key]
		if !known {
			problem := fmt.Sprintf("has an unknown key %q on line %d", text.OneLine(key, maxQuotedKeyBytes), f.line(offset))
			return f.mistake(problem, suggestKey(key, slices.Sorted(maps.Keys(targets))))
		}
		// The library would read null as false.
		if value.Kind() == 'n' || json.Unmarshal(value, target) != nil {
			return f.mistake(fmt.Sprintf("has a bad value for %q on line %d", key, f.line(offset)), "make it "+describeValue(target))
		}
	}
	return nil
}

// suggestKey recognises a key in other letter case, or spelt like its flag.
func suggestKey(typed string, keys []string) string {
	plain := strings.NewReplacer("-", "", "_", "", " ", "").Replace(typed)
	for _, key := range keys {
		if strings.EqualFold(key, plain) {
			return fmt.Sprintf("spell it %q", key)
		}
	}
	return "correct it to one of " + strings.Join(keys, ", ") + " or, if it is another program's file, check --state-dir"
}

func describeValue(target any) string {
	switch target.(type) {
	case *bool:
		return "true or false, without quotes"
	case *int:
		return fmt.Sprintf("%d, without quotes", formatVersion)
	case **float64:
		return "a number of seconds, without quotes"
	case *[]string:
		return `a list such as ["one", "two"]`
	case *assistant.Level:
		return `one of "` + strings.Join(assistant.LevelNames(), `", "`) + `"`
	default:
		return "text in double quotes"
	}
}
