package catalog

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/request"
	"codex-node/store/history"
	"codex-node/store/text"
	"codex-node/store/threads"
)

// cursorFormat is part of every cursor's scope, so that a Gateway which kept a
// cursor across an upgrade gets a refusal and not a wrong page.
const cursorFormat = "1"

var errBadCursor = request.Invalid("cursor is not one that was issued for this request")

// scope says what a cursor may be used for, such as one thread's transcript.
//
// A cursor names a position and not a count, so it holds while the home changes
// and across a restart. It is JSON behind a checksum, which also covers the scope.
type scope []string

func (s scope) checksum(body []byte) uint32 {
	seed := crc32.ChecksumIEEE([]byte(cursorFormat + "\x00" + strings.Join(s, "\x00")))
	return crc32.Update(seed, crc32.IEEETable, body)
}

func (s scope) encode(cursor any) string {
	body, _ := json.Marshal(cursor, jsontext.AllowInvalidUTF8(true)) // numbers and strings always encode
	return base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(body, s.checksum(body)))
}

func (s scope) decode(encoded string, cursor any) error {
	data, err := base64.RawURLEncoding.DecodeString(encoded)
	end := len(data) - crc32.Size
	if err != nil || end < 0 {
		return errBadCursor
	}
	body, checksum := data[:end], binary.BigEndian.Uint32(data[end:])
	if checksum != s.checksum(body) || json.Unmarshal(body, cursor) != nil {
		return errBadCursor
	}
	return nil
}

// listCursor leads to the page after a position, or before it.
type listCursor struct {
	RecencyMs int64  `json:"r"`
	ID        string `json:"i"`
	Backwards bool   `json:"b,omitzero"`
}

func (c listCursor) position() threads.Position {
	return threads.Position{RecencyMs: c.RecencyMs, ID: c.ID}
}

// historyCursor is a history.Place with short names.
type historyCursor struct {
	Paginated   bool   `json:"p,omitzero"`
	Turn        int64  `json:"t"`
	Item        int64  `json:"i"`
	PastEnding  bool   `json:"e,omitzero"`
	TurnID      string `json:"u,omitzero"`
	AfterItemID string `json:"a,omitzero"`
	Passed      int    `json:"n,omitzero"`
}

func (s scope) encodePlace(place history.Place) string {
	// The ids are only hints. Even if every byte is escaped, these fit maxCursor.
	const maxHintBytes = 200
	place.TurnID = text.Head(place.TurnID, maxHintBytes)
	place.AfterItemID = text.Head(place.AfterItemID, maxHintBytes)
	return s.encode(historyCursor(place))
}
