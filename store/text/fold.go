package text

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Fold makes equal what differs only in letter case, or in whether an accent is
// part of its letter or follows it, as in file names from macOS. Going through the
// capital joins letters that have two small forms, such as the Greek sigma.
func Fold(s string) string {
	if isTidyASCII(s) { // as most titles are, and a list folds every one
		return strings.ToLower(s)
	}
	small := strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, norm.NFC.String(s))
	return norm.NFC.String(small) // some accents compose only with a small letter
}

// InFormOf returns s in the Unicode form in which a search for part will find it,
// even if that search ignores nothing but letter case.
func InFormOf(s, part string) string {
	part = strings.ToLower(part)
	for _, form := range []string{s, norm.NFC.String(s), norm.NFD.String(s)} {
		if strings.Contains(strings.ToLower(form), part) {
			return form
		}
	}
	return s
}
