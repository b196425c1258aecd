package assistant

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"codex-node/nodecmd/activity"
)

const (
	// maxRecordDelay is how long after its time an event may first be seen. Codex takes
	// a record's time before it writes it, and adds a new thread to its list later still.
	maxRecordDelay = time.Minute
	// maxToldWaits is how many waits a cursor remembers. It cannot forget one just because
	// it is not seen: after a restart the node takes a moment to learn of it again.
	maxToldWaits = 50
	// maxEventsCursor is what the Gateway keeps of an automation's state.
	maxEventsCursor = 16 << 10
)

// eventsCursor is all that is known of one caller of the events tool. It holds across
// a restart of the node, and has no text of a thread in it.
type eventsCursor struct {
	// from is the time up to which every event has been told.
	from time.Time
	// turns holds the keys of the later endings that have been told.
	turns []uint32
	waits []toldWait // the latest
}

// toldWait stands for the waits of one call that began up to a time. It cannot name one
// by its time alone, since that is known less exactly after a restart, nor by its call
// alone, since a script can ask several times.
type toldWait struct {
	Key    uint32
	UpToMs int64
}

func keyOf(event activity.Event) uint32 {
	if event.Kind == activity.Waiting {
		return crc32.ChecksumIEEE([]byte(event.ThreadID + " " + event.CallID))
	}
	return crc32.ChecksumIEEE(fmt.Appendf(nil, "%s %d", event.ThreadID, event.At.UnixMilli()))
}

func (c *eventsCursor) has(event activity.Event) bool {
	key := keyOf(event)
	if event.Kind == activity.Waiting {
		return slices.ContainsFunc(c.waits, func(told toldWait) bool { return told.Key == key && event.At.UnixMilli() <= told.UpToMs })
	}
	return slices.Contains(c.turns, key)
}

// add notes that an event has been told. For a wait, stoodUntil is the latest time at which
// it is known to have lasted.
func (c *eventsCursor) add(event activity.Event, stoodUntil time.Time) {
	if event.Kind == activity.Waiting {
		c.waits = append(c.waits, toldWait{keyOf(event), stoodUntil.UnixMilli()})
		c.waits = c.waits[max(len(c.waits)-maxToldWaits, 0):]
	} else {
		c.turns = append(c.turns, keyOf(event))
	}
}

// advance moves c.from forward, but not past an event that is yet to be told, and forgets
// the endings that it has passed. events holds all that are known after c.from.
func (c *eventsCursor) advance(events []activity.Event, now time.Time) {
	from := now.Add(-maxRecordDelay)
	for _, event := range events {
		if !c.has(event) && !event.At.After(from) {
			from = event.At.Add(-time.Millisecond)
		}
	}
	if from.After(c.from) {
		c.from = from.Truncate(time.Millisecond)
	}
	stillAhead := map[uint32]bool{}
	for _, event := range events {
		stillAhead[keyOf(event)] = event.At.After(c.from)
	}
	c.turns = slices.DeleteFunc(c.turns, func(key uint32) bool { return !stillAhead[key] })
}

// encodedCursor is an eventsCursor as JSON, in which each list is one string.
type encodedCursor struct {
	FromMs int64  `json:"f"`
	Turns  []byte `json:"t,omitempty"`
	Waits  []byte `json:"w,omitempty"`
}

func (c *eventsCursor) encode() string {
	turns, _ := binary.Append(nil, binary.BigEndian, c.turns) // numbers always encode
	waits, _ := binary.Append(nil, binary.BigEndian, c.waits)
	data, _ := json.Marshal(encodedCursor{c.from.UnixMilli(), turns, waits})
	return base64.RawURLEncoding.EncodeToString(data)
}

func decodeEventsCursor(s string) (_ eventsCursor, valid bool) {
	var encoded encodedCursor
	data, err := base64.RawURLEncoding.DecodeString(s)
	if err != nil || json.Unmarshal(data, &encoded) != nil || encoded.FromMs <= 0 {
		return eventsCursor{}, false
	}
	return eventsCursor{from: time.UnixMilli(encoded.FromMs), turns: decodeList[uint32](encoded.Turns), waits: decodeList[toldWait](encoded.Waits)}, true
}

func decodeList[T any](data []byte) []T {
	list := make([]T, len(data)/binary.Size(*new(T)))
	_, _ = binary.Decode(data, binary.BigEndian, list) // there are enough bytes
	return list
}
