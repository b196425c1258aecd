package request

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store/text"
)

const (
	maxRoutingID = 256
	// maxShownName keeps a huge unknown key out of the reply.
	maxShownName = 64
)

// A browser can send half a surrogate pair, which then reads as U+FFFD.
var lenient = jsontext.AllowInvalidUTF8(true)

// Params reads a command's params. Take each by name, then check Err, which
// reports the first fault. A null counts as absent.
type Params struct {
	// HomeID is sourceHomeId, which any command may carry.
	HomeID string

	unread map[string]jsontext.Value
	err    error
}

// Parse starts reading a JSON object. Blank input is an empty object.
func Parse(raw []byte) *Params {
	p := &Params{}
	if len(bytes.TrimSpace(raw)) > 0 && json.Unmarshal(raw, &p.unread, lenient) != nil {
		p.fail("params must be one JSON object")
	}
	p.String("agentId", maxRoutingID) // routing context, which selects nothing
	p.HomeID = p.String("sourceHomeId", maxRoutingID)
	return p
}

// Text returns a string as it was sent. Its limit counts UTF-16 units, as the
// Gateway does.
func (p *Params) Text(name string, limit int) string {
	return p.within(name, p.decode(name), limit)
}

// String returns a trimmed string, or "" when it is absent.
func (p *Params) String(name string, limit int) string {
	return p.within(name, strings.TrimSpace(p.decode(name)), limit)
}

// Required is String for a param that must not be absent or blank.
func (p *Params) Required(name string, limit int) string {
	s := p.String(name, limit)
	if s == "" {
		p.fail("%s is required", name)
	}
	return s
}

// Int returns an integer from least to most, or fallback when it is absent.
func (p *Params) Int(name string, least, most, fallback int) int {
	value := p.take(name)
	if value == nil {
		return fallback
	}
	n, err := strconv.ParseFloat(string(value), 64)
	if err != nil || n != math.Trunc(n) || n < float64(least) || n > float64(most) {
		p.fail("%s must be an integer from %d to %d", name, least, most)
		return fallback
	}
	return int(n)
}

// Object starts reading a param that is itself an object. An absent one is empty.
func (p *Params) Object(name string) *Params {
	inner := &Params{}
	if value := p.take(name); value != nil && json.Unmarshal(value, &inner.unread, lenient) != nil {
		p.fail("%s must be an object", name)
	}
	return inner
}

// Err returns the first fault, ignoring params that nobody took.
func (p *Params) Err() error { return p.err }

// StrictErr is Err for a command that starts a process or writes a file: there
// a param that we do not understand must not pass for honoured.
func (p *Params) StrictErr() error {
	if len(p.unread) > 0 {
		p.fail("unknown parameter %.*q", maxShownName, slices.Min(slices.Collect(maps.Keys(p.unread))))
	}
	return p.err
}

func (p *Params) take(name string) jsontext.Value {
	value := p.unread[name]
	delete(p.unread, name)
	if value.Kind() == 'n' {
		return nil
	}
	return value
}

func (p *Params) decode(name string) (s string) {
	if value := p.take(name); value != nil && json.Unmarshal(value, &s, lenient) != nil {
		p.fail("%s must be a string", name)
	}
	return s
}

func (p *Params) within(name, s string, limit int) string {
	if !text.FitsUTF16(s, limit) {
		p.fail("%s must be at most %d characters", name, limit)
		return ""
	}
	return s
}

func (p *Params) fail(format string, args ...any) {
	if p.err == nil {
		p.err = Invalid(format, args...)
	}
}
