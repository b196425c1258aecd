package agent

import (
	"cmp"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store/text"
)

// maxGatewayText bounds what we repeat of a Gateway's words in logs and status.
const maxGatewayText = 300

// JavaScript can send half a surrogate pair, which must not cost the frame.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// frame is a response or an event from the Gateway.
type frame struct {
	Type    string        `json:"type"`
	ID      string        `json:"id"`
	OK      bool          `json:"ok"`
	Event   string        `json:"event"`
	Error   *gatewayError `json:"error"`
	Payload span          `json:"payload"`

	data []byte
}

func parseFrame(data []byte) (*frame, error) {
	f := &frame{data: data}
	return f, json.Unmarshal(data, f, lenient)
}

func (f *frame) payload() []byte { return f.Payload.in(f.data) }

func (f *frame) decode(payload any) error { return json.Unmarshal(f.payload(), payload, lenient) }

// failure returns nil for a response that is ok.
func (f *frame) failure() *gatewayError {
	if f.OK {
		return nil
	}
	return cmp.Or(f.Error, &gatewayError{Message: "no reason given"})
}

// span is where a value lies in the JSON being decoded. An upload is 22 MB, and
// a jsontext.Value would copy it at each level.
type span struct{ start, end int64 }

func (s *span) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	value, err := decoder.ReadValue()
	s.end = decoder.InputOffset()
	s.start = s.end - int64(len(value))
	return err
}

func (s span) in(data []byte) []byte { return data[s.start:s.end] }

// unquoted returns the JSON that a string at the span holds, or nil for any other value.
func (s span) unquoted(data []byte) []byte {
	quoted := jsontext.Value(s.in(data))
	if quoted.Kind() != '"' {
		return nil
	}
	// The only fault left is half a surrogate pair, which comes out as U+FFFD.
	inner, _ := jsontext.AppendUnquote(make([]byte, 0, len(quoted)), quoted)
	return inner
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
