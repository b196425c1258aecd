package catalog

import (
	"codex-node/store/text"
	"codex-node/store/threads"
)

// respell puts the row's title in the Unicode form of what was searched for.
func (r *Row) respell(search string) {
	if search == "" {
		return
	}
	title := text.CutUTF16(text.InFormOf(r.Title(), search), threads.MaxLabel)
	if r.Name != nil {
		r.Name = &title
	} else {
		r.FallbackName = title
	}
}
