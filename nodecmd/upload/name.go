package upload

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"

	"codex-node/store/text"
)

const (
	// maxNameBytes leaves room for the folder within Windows's limit on a path.
	maxNameBytes = 180
	// maxExtensionBytes tells an extension from a name that happens to hold a dot.
	maxExtensionBytes = 16
	// forbidden is what Windows allows in no name, and what its shell expands even in quotes.
	forbidden = `<>:"|?*%!`
)

// safeName makes a name from a browser into one path element that is valid on
// every system, and harmless when pasted into a terminal.
func safeName(name string) string {
	name = strings.TrimRight(name, `/\`)
	name = name[strings.LastIndexAny(name, `/\`)+1:]
	name = trim(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || text.IsBidiControl(r) || strings.ContainsRune(forbidden, r) {
			return '_'
		}
		return r
	}, name))
	// Cutting can uncover a device name, and marking one lengthens the name.
	name = shorten(name)
	if isDeviceName(name) {
		name = shorten("_" + name)
	}
	return cmp.Or(name, "upload")
}

func trim(name string) string {
	name = strings.TrimRightFunc(name, func(r rune) bool { return r == '.' || unicode.IsSpace(r) })
	return strings.TrimLeftFunc(name, unicode.IsSpace)
}

// shorten keeps the extension, by which Codex knows an image.
func shorten(name string) string {
	if len(name) <= maxNameBytes {
		return name
	}
	extension := path.Ext(name)
	if len(extension) > maxExtensionBytes {
		extension = ""
	}
	return trim(text.Head(name, maxNameBytes-len(extension)) + extension)
}

// isDeviceName reports whether Windows would open a device for name.
func isDeviceName(name string) bool {
	stem, _, _ := strings.Cut(name, ".")
	stem = strings.ToUpper(strings.TrimRight(stem, " "))
	for _, port := range [...]string{"COM", "LPT"} {
		if number, ok := strings.CutPrefix(stem, port); ok {
			return slices.Contains(strings.Split("123456789¹²³", ""), number)
		}
	}
	return slices.Contains([]string{"CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"}, stem)
}
