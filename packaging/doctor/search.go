package doctor

import (
	"github.com/dustin/go-humanize"

	"codex-node/store/search"
)

// checkSearchIndex cannot fail: a search is right without the index.
func (d *Doctor) checkSearchIndex(codexHome string) {
	size, dir := search.CacheSize(d.Places.CacheDir(), codexHome)
	if size == 0 {
		d.pass("search", "no index yet; the first search makes it in %s", dir)
		return
	}
	d.pass("search", "index of %s in %s", humanize.IBytes(uint64(size)), dir)
}
