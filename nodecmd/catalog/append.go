package catalog

import (
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// appendString appends a member. key holds the comma, quotes and colon.
func appendString(dst []byte, key, value string) []byte {
	dst, _ = jsontext.AppendQuote(append(dst, key...), value) // an invalid byte becomes U+FFFD
	return dst
}

// appendOptional leaves an empty value out, since the Gateway refuses a null.
func appendOptional(dst []byte, key, value string) []byte {
	if value == "" {
		return dst
	}
	return appendString(dst, key, value)
}

func appendInt(dst []byte, key string, value int64) []byte {
	return strconv.AppendInt(append(dst, key...), value, 10)
}

// closePage ends a page's array, and adds the cursors that it has.
func closePage(dst []byte, next, backwards string) jsontext.Value {
	dst = appendOptional(append(dst, ']'), `,"nextCursor":`, next)
	return append(appendOptional(dst, `,"backwardsCursor":`, backwards), '}')
}

// appendComma separates the elements of an array that dst ends in.
func appendComma(dst []byte) []byte {
	if dst[len(dst)-1] == '[' {
		return dst
	}
	return append(dst, ',')
}
