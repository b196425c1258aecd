package catalog

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/request"
	"codex-node/store"
	"codex-node/store/rawjson"
	"codex-node/store/storetest"
)

// FuzzCursor sends any text as a cursor, and again behind a right checksum,
// which is no secret. Each gets a sound page or a refusal that blames it.
func FuzzCursor(f *testing.F) {
	for _, seed := range []string{
		"", "junk", `{"r":1735690200000,"i":"x"}`, `{"r":-9223372036854775808,"i":"\u0000","b":true}`, `{"r":5}`,
		`{"p":true,"t":9223372036854775807,"i":9223372036854775807}`, `{"p":true,"t":-9223372036854775808,"i":-9223372036854775808}`,
		`{"t":700,"i":-1,"e":true,"u":"turn-1","a":"id-2"}`, `{"p":true,"t":3,"i":99,"u":"turn-2"}`, `{"t":"soon"}`,
	} {
		f.Add(seed)
	}
	made := storetest.New(f)
	ids := made.AddMany(3, func(i int) storetest.Thread {
		return storetest.Thread{Legacy: i == 0, NoRow: i == 1, Turns: []storetest.Turn{{Prompt: "a", Error: "b"}, {Prompt: "c"}}}
	})
	c := Open(store.Options{Dir: made.Dir})
	f.Cleanup(func() { _ = c.Close() })

	f.Fuzz(func(t *testing.T, body string) {
		try := func(s scope, id string, send func([]byte) (jsontext.Value, error)) {
			signed := base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32([]byte(body), s.checksum([]byte(body))))
			for _, cursor := range []string{body, signed} {
				payload, err := send(new(rawjson.Builder).Text("threadId", id).Text("cursor", cursor).Value())
				if refusal, ok := errors.AsType[*request.Error](err); ok && refusal.Code == request.CodeInvalid {
					continue
				}
				if err != nil || !payload.IsValid() {
					t.Fatalf("cursor %q gave %s, %v", cursor, payload, err)
				}
			}
		}
		try(scope{"threads", "", ""}, "", func(p []byte) (jsontext.Value, error) { return c.ListThreads(t.Context(), p) })
		for _, id := range ids {
			try(scope{"turns", id}, id, func(p []byte) (jsontext.Value, error) { return c.ListTurns(t.Context(), p, nil) })
			try(scope{"transcript", id}, id, func(p []byte) (jsontext.Value, error) { return c.ReadTranscript(t.Context(), p, nil) })
		}
	})
}
