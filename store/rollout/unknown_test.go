package rollout

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"codex-node/store/rawjson"
	"codex-node/store/rollout/internal/item"
)

// wordFields hold one of a set of words, which a newer Codex may add to.
var wordFields = []string{
	"phase", "reason", "delivery", "status", "source", "detail", "codex_error_info", "history_mode",
	"tool", "collaboration_mode_kind", "approval_policy", "turn_kind",
}

// asNewer returns a record as a newer Codex might write it: with new words, with new
// types of its inner objects, and with new fields. depth is 0 for the record itself.
func asNewer(random *rand.Rand, v rawjson.Value, name string, depth int) rawjson.Value {
	switch {
	case v.IsArray():
		return v.Map(func(element rawjson.Value) rawjson.Value { return asNewer(random, element, name, depth+1) })
	case !v.IsObject():
		return v
	}
	var b rawjson.Builder
	for _, member := range v.Object() {
		memberName := string(member.Name)
		// The types of a record, its payload and its item say what it is, as do those
		// of the parts of a response item. Any other is just a word.
		isWord := slices.Contains(wordFields, memberName)
		if memberName == "type" && depth > 1 && name != "item" {
			isWord = !member.Value.Is("input_text")
		}
		if isWord && member.Value.IsString() && random.IntN(2) == 0 {
			b.Text(memberName, "brand_new")
		} else {
			b.Raw(memberName, asNewer(random, member.Value, memberName, depth+1))
		}
	}
	if name != "changes" && random.IntN(2) == 0 { // the names in changes are paths
		b.Raw("brand_new", rawjson.Value(`{"n":18446744073709551616,"list":[null]}`))
	}
	return b.Value()
}

var implicitID = regexp.MustCompile(`^rollout-\d+$`)

// essence is what no newer Codex may change: each turn's status, its items, and what was said.
func essence(turns []fullTurn) (described []string) {
	for _, turn := range turns {
		described = append(described, fmt.Sprint("turn ", implicitID.ReplaceAllString(turn.ID, "implicit"), " ", turn.Status))
		for _, it := range turn.Items {
			content := rawjson.Value(it.JSON)
			said := content.Get("text").Text() + item.JoinText(content.Get("content"), "")
			id, _, _ := strings.Cut(it.ID, "record-")
			described = append(described, fmt.Sprint(it.Type, " ", id, " ", said))
		}
	}
	return described
}

func TestWhatANewerCodexAddsLosesNothing(t *testing.T) {
	eachRecording(t, func(t *testing.T, r recording) {
		path, swapped := rolloutPath(t), 0
		for _, original := range r.files {
			if strings.HasSuffix(original, ".zst") {
				continue
			}
			want := essence(read(t, NewCache(), original, codexView))
			for seed := range uint64(2) {
				random := rand.New(rand.NewPCG(seed, uint64(len(want))))
				var text strings.Builder
				for original := range strings.Lines(string(must(os.ReadFile(original)))) {
					if valid := rawjson.Repair([]byte(original)); valid != nil {
						original = string(asNewer(random, valid, "", 0))
					}
					text.WriteString(strings.TrimSuffix(original, "\n") + "\n")
					if random.IntN(4) == 0 {
						text.WriteString(line("brand_new", `"message":"a"`) + event("brand_new", `"message":"a"`) + response("brand_new"))
					}
				}
				swapped += strings.Count(text.String(), `:"brand_new",`)
				overwrite(t, path, text.String())
				if diff := cmp.Diff(want, essence(read(t, NewCache(), path, codexView))); diff != "" {
					t.Errorf("%s, seed %d (-recorded +newer):\n%.2000s", original, seed, diff)
				}
			}
		}
		if swapped == 0 {
			t.Error("no word was swapped")
		}
	})
}

func TestRecordsOfANewerCodex(t *testing.T) {
	const saying = `{"type":"AgentMessage","id":"m","content":[{"type":"Text","text":"hello"}]}`
	newType := itemCompleted("t1", `{"type":"BrandNew","id":"n"}`)
	paginatedTurn := paginated(started("t1"), itemCompleted("t1", saying), completed("t1"))
	_, headerless, _ := strings.Cut(paginatedTurn, "\n")
	for name, c := range map[string]struct{ text, want string }{
		"a new reason ends the turn":      {meta() + started("t1") + event("turn_aborted", `"reason":"new","turn_id":"t1"`), "t1 interrupted"},
		"a new item type, legacy":         {meta() + started("t1") + newType + agent("a"), "t1 inProgress n item-1"},
		"a new item type, paginated":      {paginated(started("t1"), newType), "t1 inProgress n"},
		"a new extension, legacy":         {meta() + started("t1") + itemCompleted("t1", `{"type":"Extension","kind":"new","id":"n"}`), "t1 inProgress n"},
		"a new mode with legacy records":  {meta(`"history_mode":"new"`) + exchange("t1"), "t1 completed item-1 item-2"},
		"a new mode with whole items":     {strings.Replace(paginatedTurn, `"paginated"`, `"new"`, 1), "t1 completed m"},
		"whole items without a header":    {headerless, "t1 completed m"},
		"an item that names no turn":      {paginated(started("t1"), event("item_completed", `"item":`+saying)), "t1 inProgress m"},
		"items without ids":               {paginated(started("t1"), itemCompleted("t1", `{"type":"A"}`), itemCompleted("t1", `{"type":"A"}`)), "t1 inProgress record-2 record-3"},
		"an error that is only a message": {meta() + started("t1") + event("task_complete", `"turn_id":"t1","error":"no"`), "t1 failed"},
		"half of a surrogate pair":        {meta() + started("t1") + event("agent_message", `"message":"a\ud83d"`), "t1 inProgress item-1"},
		"a negative rollback":             {meta() + exchange("t1") + event("thread_rolled_back", `"num_turns":-1`), "t1 completed item-1 item-2"},
	} {
		t.Run(name, func(t *testing.T) {
			wantOutline(t, NewCache(), write(t, c.text), c.want)
			// The mode must also be found when the file is seen before its first message.
			checkSteps(t, rolloutPath(t), c.text, func(from int) int { return from + 60 })
		})
	}
}
