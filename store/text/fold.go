package text

import (
	"strings"
	"unicode"
)

// Fold makes equal what differs only in letter case. Going through the capital
// joins letters that have two small forms, such as the Greek sigma.
func Fold(s string) string {
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, s)
}
