package rollout

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"
)

// allocated returns how many bytes f allocates, which bounds what it holds at once.
func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func bothForms(t *testing.T, test func(t *testing.T, compressed bool)) {
	t.Run("plain", func(t *testing.T) { test(t, false) })
	t.Run("compressed", func(t *testing.T) { test(t, true) })
}

func imageMessage(images, size int) string {
	image := `"data:image/png;base64,` + strings.Repeat("A", size) + `",`
	return event("user_message", `"message":"look"`,
		`"images":[`+strings.TrimSuffix(strings.Repeat(image, images), ",")+`]`,
		`"image_details":[`+strings.TrimSuffix(strings.Repeat(`"high",`, images), ",")+`]`)
}

func TestAGiantLineIsShortenedAndNeverHeld(t *testing.T) {
	for _, c := range []struct {
		images, size int
		compressed   bool
	}{{1, 64 << 20, false}, {4, 6 << 20, true}, {6 << 10, 4 << 10, false}} {
		text := meta() + exchange("t1") + started("t2") + imageMessage(c.images, c.size) + completed("t2") + exchange("t3")
		save := write
		if c.compressed {
			save = writeCompressed
		}
		path := save(t, text)
		var turns []fullTurn
		if n := allocated(func() { turns = read(t, NewCache(), path, codexView) }); c.images == 1 && n > uint64(c.size/2) {
			t.Errorf("%+v: %d MiB were allocated", c, n>>20)
		}
		if got := outline(turns); got != "t1 completed item-1 item-2; t2 completed item-3; t3 completed item-4 item-5" {
			t.Fatalf("%+v: %s", c, got)
		}
		giant := turns[1].Items[0]
		if text := string(giant.JSON); len(text) > 2*shortenedSize ||
			!strings.Contains(text, `"text":"look"`) || !strings.Contains(text, " left out]") {
			t.Errorf("%+v: %d bytes: %.300s", c, len(text), text)
		}
	}
}

func TestALineThatFitsInAPageStaysWhole(t *testing.T) {
	bothForms(t, func(t *testing.T, compressed bool) {
		var files []string
		for i := range 5000 {
			files = append(files, fmt.Sprintf(`"/w/%d":{"type":"add","content":"%s"}`, i, strings.Repeat("x", 500)))
		}
		path := writeLarge(t, compressed, 1, imageMessage(1, 3<<20)+patchEnd("p", `"changes":{`+strings.Join(files, ",")+`}`))
		items := read(t, NewCache(), path, codexView)[0].Items
		image, patch := items[2], items[3]
		if len(image.JSON) < 3<<20 || strings.Count(string(patch.JSON), `"path"`) != len(files) {
			t.Errorf("%d bytes of the image and %d of the patch", len(image.JSON), len(patch.JSON))
		}
	})
}

func TestAnItemOfManyRecordsIsBounded(t *testing.T) {
	const parts = 24
	path := writeLarge(t, false, 1, strings.Repeat(thought(strings.Repeat("x", 1<<20)), parts))
	item := read(t, NewCache(), path, codexView)[0].Items[1]
	if marks := strings.Count(string(item.JSON), "left out]"); len(item.JSON) > maxItemSize || marks != parts {
		t.Errorf("%d bytes with %d marks", len(item.JSON), marks)
	}
}

func TestEveryRecordOfACompressedFileIsReachable(t *testing.T) {
	const turns = 24
	var text strings.Builder
	text.WriteString(meta())
	for i := range turns {
		id, filler := fmt.Sprint("t", i), strings.Repeat(fmt.Sprint(i, " "), recordCacheSize/40)
		text.WriteString(started(id) + user(filler) + call(id, "exec_command", `{"cmd":"ls"}`) + output(id, filler) + completed(id))
	}
	want := read(t, NewCache(), write(t, text.String()), transcriptView)
	cache, path := NewCache(), writeCompressed(t, text.String())
	if got := read(t, cache, path, transcriptView); !reflect.DeepEqual(got, want) {
		t.Error("read from the newest turn back, the compressed file differs from the plain one")
	}

	h := open(t, cache, path)
	defer h.Close()
	for i := range turns {
		if !reflect.DeepEqual(readItems(t, h, h.Turns()[i], transcriptView), want[i].Items) {
			t.Fatalf("read from the oldest turn on, turn %d differs", i)
		}
	}
}

func TestTheFirstPageOfACompressedFileNeedsNoSecondPass(t *testing.T) {
	h := open(t, NewCache(), writeLarge(t, true, 2000, call("c", "exec_command", `{"cmd":"ls"}`)+output("c", strings.Repeat("x", 5000))))
	defer h.Close()
	for i := range 50 {
		readItems(t, h, h.Turns()[len(h.Turns())-1-i], transcriptView)
	}
	if h.text.Offset != 0 {
		t.Errorf("%d bytes were decompressed again", h.text.Offset)
	}
}

func TestMemoryDoesNotFollowFileSize(t *testing.T) {
	const recordsPerTurn = 20
	turns := 150
	if long() {
		turns = 10_000 // 4 GiB in 200,000 records
	}
	compaction := line("compacted", `"message":"","replacement_history":[{"type":"other","text":`+quote(strings.Repeat("x", 28<<10))+`}]`)
	bothForms(t, func(t *testing.T, compressed bool) {
		path := writeLarge(t, compressed, turns, strings.Repeat(compaction, recordsPerTurn-5))
		cache := NewCache()
		total := allocated(func() { readPage(t, cache, path, 0, transcriptView) })
		if limit := uint64(24<<20 + turns*6<<10); total > limit {
			t.Errorf("%d MiB were allocated", total>>20)
		}
		h := open(t, cache, path)
		defer h.Close()
		if last := readItems(t, h, h.Turns()[turns-1], codexView)[2]; last.ID != fmt.Sprint("item-", 3*turns) {
			t.Errorf("the last item is %s", last.ID)
		}
	})
}
