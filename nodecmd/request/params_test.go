package request

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"unicode/utf8"
)

func read(raw string) (string, int, *Params) {
	p := Parse([]byte(raw))
	return p.String("term", 4), p.Int("limit", 1, 100, 50), p
}

func TestParams(t *testing.T) {
	for raw, want := range map[string]string{
		``:                                 `"" 50`,
		" \n":                              `"" 50`,
		`null`:                             `"" 50`,
		`{"term":null,"limit":null}`:       `"" 50`,
		`{"term":"   abcd  ","limit":1e2}`: `"abcd" 100`,
		`{"term":"🚀🚀","limit":1.0,"new":1}`: `"🚀🚀" 1`,
		`{"term":"\ud83d"}`:                 `"�" 50`,
		`{"term":"🚀🚀a"}`:                    "term must be at most 4 characters",
		`{"term":4}`:                        "term must be a string",
		`{"agentId":{}}`:                    "agentId must be a string",
		`{"limit":"5"}`:                     "limit must be an integer from 1 to 100",
		`{"limit":1.5}`:                     "limit must be an integer from 1 to 100",
		`{"limit":101}`:                     "limit must be an integer from 1 to 100",
		`{"limit":1e999}`:                   "limit must be an integer from 1 to 100",
		`{"limit":1,"limit":2}`:             "params must be one JSON object",
		`[]`:                                "params must be one JSON object",
	} {
		term, limit, p := read(raw)
		got := fmt.Sprintf("%q %d", term, limit)
		if p.Err() != nil {
			got = p.Err().Error()
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", raw, got, want)
		}
	}
}

func TestStrictErrNamesAnUnknownParam(t *testing.T) {
	_, _, p := read(`{"agentId":"main","env":{},"limit":1}`)
	if err := p.StrictErr(); err == nil || err.Error() != `unknown parameter "env"` {
		t.Errorf("got %v", err)
	}
}

func TestPublicHidesTheCause(t *testing.T) {
	cause := &fs.PathError{Op: "open", Path: "/home/dev/.codex", Err: fs.ErrPermission}
	for _, err := range []error{cause, fmt.Errorf("in /home/dev: %w", Unavailable("cannot read", cause))} {
		if public := Public(err); strings.Contains(public.Message, "/home") || public.Code != CodeUnavailable || !errors.Is(public, cause) {
			t.Errorf("got %+v", public)
		}
	}
}

func FuzzParams(f *testing.F) {
	f.Add(`{"term":"a\ud83d","limit":7,"\u001b":[{}]}`)
	f.Fuzz(func(t *testing.T, raw string) {
		term, limit, p := read(raw)
		if !utf8.ValidString(term) || utf8.RuneCountInString(term) > 4 || limit < 1 || limit > 100 {
			t.Errorf("got %q, %d", term, limit)
		}
		if err := p.StrictErr(); err != nil && (Public(err).Code != CodeInvalid || len(err.Error()) > 1000) {
			t.Errorf("got %v", err)
		}
	})
}
