package upload

import (
	"path/filepath"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

var names = map[string]string{
	"shot.png":                        "shot.png",
	"../a b.png":                      "a b.png",
	`C:\Users\dev\日本語.txt`:            "日本語.txt",
	"/etc/folder/":                    "folder",
	".env":                            ".env",
	"a<>:\"|?*%!b":                    "a_________b",
	"a\x00\n\x1b[2J\x7f\u009bb":       "a___[2J__b",
	"invoice\u202Egnp.exe":            "invoice_gnp.exe",
	" notes. . ":                      "notes",
	"..":                              "upload",
	"/":                               "upload",
	" ":                               "upload",
	"nul":                             "_nul",
	"Con.tar.gz":                      "_Con.tar.gz",
	"aux .txt":                        "_aux .txt",
	"com1.txt":                        "_com1.txt",
	"LPT²":                            "_LPT²",
	"com10":                           "com10",
	"console":                         "console",
	strings.Repeat("日", 100) + ".png": strings.Repeat("日", 58) + ".png",
	strings.Repeat("a", 179) + "." + strings.Repeat("b", 30): strings.Repeat("a", 179),
	"nul" + strings.Repeat(" ", 200) + "x":                   "_nul",
}

func TestSafeName(t *testing.T) {
	for name, want := range names {
		if got := safeName(name); got != want {
			t.Errorf("safeName(%q) = %q, want %q", name, got, want)
		}
	}
}

func FuzzSafeName(f *testing.F) {
	for name := range names {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		got := safeName(name)
		if !filepath.IsLocal(got) || len(got) > maxNameBytes || !utf8.ValidString(got) || isDeviceName(got) ||
			strings.ContainsAny(got, forbidden+`/\`) || strings.ContainsFunc(got, unicode.IsControl) ||
			strings.TrimRight(got, ". ") != got {
			t.Errorf("safeName(%q) = %q", name, got)
		}
	})
}
