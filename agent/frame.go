package agent

import (
	"bytes"
	"cmp"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store/rawjson"
	"codex-node/store/text"
)

// maxGatewayText bounds what we repeat of a Gateway's words in logs and status.
const maxGatewayText = 300

// JavaScript can send half a surrogate pair, which must not cost the frame.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// frame is a response or an event from the Gateway.
type frame struct {
	Type  string        `json:"type"`
	ID    string        `json:"id"`
	OK    bool          `json:"ok"`
	Event string        `json:"event"`
	Error *gatewayError `json:"error"`

	data rawjson.Value
}

func parseFrame(data []byte) (*frame, error) {
	f := &frame{data: bytes.TrimSpace(data)}
	return f, json.Unmarshal(data, f, lenient)
}

// payload is not a field, since decoding would copy it, and an upload is 22 MB.
func (f *frame) payload() rawjson.Value { return f.data.Get("payload") }

func (f *frame) decode(payload any) error { return json.Unmarshal(f.payload(), payload, lenient) }

// failure returns nil for a response that is ok.
func (f *frame) failure() *gatewayError {
	if f.OK {
		return nil
	}
	return cmp.Or(f.Error, &gatewayError{Message: "no reason given"})
}

type gatewayError struct {
	Code         string  `json:"code"`
	Message      string  `json:"message"`
	Retryable    bool    `json:"retryable"`
	RetryAfterMs float64 `json:"retryAfterMs"`
	Details      struct {
		Code             string         `json:"code"`
		RequestID        string         `json:"requestId"`
		ExpectedProtocol jsontext.Value `json:"expectedProtocol"`
	} `json:"details"`
}

func (e *gatewayError) Error() string {
	return text.OneLine(fmt.Sprintf("%s (%s)", e.Message, cmp.Or(e.Details.Code, e.Code)), maxGatewayText)
}

// encode is for structs of strings, numbers and booleans, for which encoding cannot
// fail: an invalid byte comes out as U+FFFD.
func encode(params any) []byte {
	encoded, _ := json.Marshal(params, lenient)
	return encoded
}

// milliseconds converts a Gateway's number, which may be too large for a Duration.
func milliseconds(ms float64, limit time.Duration) time.Duration {
	return time.Duration(min(max(ms, 0), float64(limit.Milliseconds()))) * time.Millisecond
}
