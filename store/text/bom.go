package text

const byteOrderMark = "\ufeff"

// TrimBOM removes the byte order mark that editors on Windows put at the start of a file.
func TrimBOM[T ~string | ~[]byte](s T) T {
	if len(s) >= len(byteOrderMark) && string(s[:len(byteOrderMark)]) == byteOrderMark {
		return s[len(byteOrderMark):]
	}
	return s
}
