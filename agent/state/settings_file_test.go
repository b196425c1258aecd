package state

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func readSettings(t *testing.T, content string) (Settings, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, settingsFile), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	saved, err := Read(dir)
	return saved.Settings, err
}

func TestAMistakeInTheSettingsNamesItsPlaceAndFix(t *testing.T) {
	with := func(line string) string { return "{\r\n  \"version\": 1,\r\n  " + line + "\r\n}\r\n" }
	for content, want := range map[string]string{
		with(`"ReadOnly": true`):                    `unknown key "ReadOnly" on line 3; spell it "readOnly"`,
		with(`"read-only": true`):                   `spell it "readOnly"`,
		with(`"raedOnly": true`):                    `on line 3; correct it to one of allCommands, allowPlaintext, `,
		with(`"readOnly": "true"`):                  `bad value for "readOnly" on line 3; make it true or false, without quotes`,
		with(`"readOnly": null`):                    `true or false`,
		with(`"readOnly": true, "readOnly": false`): `"readOnly" a second time on line 3`,
		with(`"readOnly": True`):                    `line 3, column 15`,
		with(`"readOnly": true,`):                   `none after the last`,
		with(`// "readOnly": true`):                 `no comments`,
		with(`“readOnly”: true`):                    `line 3, column 3`,
		with(`"notify": "C:\hush.cmd"`):             `for a backslash`,
		with(`"notify": ["hush"]`):                  `text in double quotes`,
		with(`"commands": "terminal.upload"`):       `a list such as`,
		with(`"keepDetachedSeconds": "10m"`):        `a number of seconds`,
		with(`"assistant": "hush"`):                 `one of "off", "events"`,
		`{"version": "1"}`:                          `make it 1, without quotes`,
		`{"Version": 1}`:                            `spell it "version"`,
		`{"readOnly": true}`:                        `put "version": 1 in it`,
		`{"version": 1}, "readOnly": true}`:         `line 1, column 15`,
		`{"version": 1, "readOnly": true`:           `not valid JSON at line 1`,
		"\xff\xfe{\x00}\x00":                        `save it again as UTF-8`,
		"\n":                                        `holds no settings`,
		"null":                                      `holds no settings`,
	} {
		_, err := readSettings(t, content)
		bad, ok := errors.AsType[*FileError](err)
		if !ok {
			t.Errorf("%q: got %v", content, err)
			continue
		}
		message := bad.Problem + "; " + bad.Fix
		if !strings.Contains(message, want) || strings.Contains(message, "delet") || strings.Contains(message, "hush") {
			t.Errorf("%q: got %q, want %q", content, message, want)
		}
	}
}

// FuzzSettingsFile checks that whatever is accepted can be saved and read again.
func FuzzSettingsFile(f *testing.F) {
	f.Add(`{"version": 1, "readOnly": true, "commands": ["a"], "assistant": "read"}`)
	f.Add("\ufeff{\"version\": 1,\n\"a\": {\"b\": 1, \"b\": 2}}")
	f.Fuzz(func(t *testing.T, content string) {
		settings, err := readSettings(t, content)
		if err != nil {
			return
		}
		path := filepath.Join(t.TempDir(), settingsFile)
		var again Settings
		if err := save(path, settings); err != nil {
			t.Fatal(err)
		}
		if _, err := loadSettings(path, &again); err != nil || again.ReadOnly != settings.ReadOnly {
			t.Errorf("%q was read again as %+v, %v", content, again, err)
		}
	})
}
