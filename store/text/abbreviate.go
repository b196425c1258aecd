package text

// Abbreviate shortens s to at most limit UTF-16 units, of which the last is an ellipsis
// if anything was cut.
func Abbreviate(s string, limit int) string {
	if FitsUTF16(s, limit) {
		return s
	}
	return CutUTF16(s, limit-1) + "…"
}

// AbbreviateLine is OneLine with an ellipsis in place of what is cut.
func AbbreviateLine(s string, limit int) string {
	// The character that shows the line to be too long can take two units.
	return Abbreviate(OneLine(s, limit+2), limit)
}
