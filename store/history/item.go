package history

import (
	"context"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store/rollout"
)

// ItemRef is an item that may not have been read yet.
type ItemRef struct {
	// Ordinal orders the items of a history.
	Ordinal int64
	// Size is roughly the item's length in bytes.
	Size int64

	turnID, id string // id is empty for an item in a rollout
	read       func(context.Context) (Item, error)
}

// Read loads the item, shortened if it is beyond about 20 MiB.
func (r *ItemRef) Read(ctx context.Context) (Item, error) {
	if err := ctx.Err(); err != nil {
		return Item{}, err
	}
	return r.read(ctx)
}

func recordedItem(file *rollout.History, ref rollout.Ref, turnID string) ItemRef {
	return ItemRef{Ordinal: ref.Ordinal, Size: ref.Size, turnID: turnID, read: func(ctx context.Context) (Item, error) {
		item, err := file.Item(ctx, ref)
		return Item{json: item.JSON, id: item.ID}, err
	}}
}

// Item is one thing said or done in a turn.
type Item struct {
	json jsontext.Value
	id   string // set when it was read from a rollout
	// The history database keeps these beside the JSON.
	startedAtMs, completedAtMs *int64
}

// MaxTimesBytes is the most that AppendJSON adds to Body, even once escaped.
const MaxTimesBytes = 80

// Body returns the item, perhaps without its times: an object in valid UTF-8.
// Items can be large, and this takes no copy.
func (i Item) Body() jsontext.Value { return i.json }

// WithBody returns the item with another body, and the same times.
func (i Item) WithBody(body jsontext.Value) Item {
	i.json = body
	return i
}

// AppendJSON appends the item as Codex's app server gives it.
func (i Item) AppendJSON(dst []byte) []byte {
	dst = append(dst, i.json[:len(i.json)-len("}")]...)
	if i.startedAtMs != nil {
		dst = strconv.AppendInt(append(dst, `,"startedAtMs":`...), *i.startedAtMs, 10)
	}
	if i.completedAtMs != nil {
		dst = strconv.AppendInt(append(dst, `,"completedAtMs":`...), *i.completedAtMs, 10)
	}
	return append(dst, '}')
}

// LeftOut returns an item to stand in for what cannot be given. It is a message,
// which every reader can show.
func LeftOut(id, what string) Item {
	item, _ := json.Marshal(struct { // strings always encode
		Type string `json:"type"`
		ID   string `json:"id"`
		Text string `json:"text"`
	}{"agentMessage", id, "… [" + what + " left out]"}, jsontext.AllowInvalidUTF8(true))
	return Item{json: item}
}
