package upload

import (
	"bytes"
	"context"
	"encoding/base64"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/request"
	"codex-node/store/rawjson"
)

const (
	contentParam = "contentBase64"
	// maxNameCharacters is the Gateway's limit. A character can take two UTF-16
	// units, which is what params are measured in.
	maxNameCharacters = 255
	maxNameUnits      = 2 * maxNameCharacters
	// chunkBytes of base64 are decoded at a time. It is a multiple of 4.
	chunkBytes = 256 << 10
)

var errNotBase64 = request.Invalid("%s must be padded standard base64", contentParam)

// encoded is a file in base64, still inside the request that carried it.
type encoded []byte

func parseParams(raw []byte) (name string, content encoded, err error) {
	quoted, rest := takeContent(raw)
	p := request.Parse(rest)
	name = p.Text("name", maxNameUnits)
	p.Text(contentParam, 0) // empty by now, unless it is no string
	switch err := p.StrictErr(); {
	case err != nil:
		return "", nil, err
	case name == "" || len([]rune(name)) > maxNameCharacters:
		return "", nil, request.Invalid("name must be 1 to %d characters", maxNameCharacters)
	case quoted == nil:
		return "", nil, request.Invalid("%s is required", contentParam)
	}
	content = encoded(quoted[1 : len(quoted)-1])
	if bytes.IndexByte(content, '\\') >= 0 { // some encoders escape the slash
		content, err = jsontext.AppendUnquote(make([]byte, 0, len(content)), quoted)
	}
	if err != nil || !content.wellPadded() {
		return "", nil, errNotBase64
	}
	if content.size() > maxFileBytes {
		return "", nil, request.Invalid("%s holds more than %d MiB", contentParam, maxFileBytes>>20)
	}
	return name, content, nil
}

// takeContent finds the content's JSON string, and returns the params with an
// empty one in its place. That spares two copies of 22 MB in reading the others.
func takeContent(raw []byte) (quoted rawjson.Value, rest []byte) {
	params := rawjson.Value(bytes.TrimSpace(raw))
	for start, member := range params.Members() {
		if string(member.Name) == contentParam && member.Value.IsString() {
			end := start + len(member.Value)
			return member.Value, slices.Concat(params[:start], []byte(`""`), params[end:])
		}
	}
	return nil, raw
}

// wellPadded checks what decoding in chunks would not: the decoder skips line
// breaks, and accepts padding at the end of any chunk.
func (e encoded) wellPadded() bool {
	if len(e)%4 != 0 || bytes.IndexByte(e, '\n') >= 0 || bytes.IndexByte(e, '\r') >= 0 {
		return false
	}
	padding := bytes.IndexByte(e, '=')
	return padding < 0 || padding >= len(e)-len("==")
}

func (e encoded) size() int {
	return len(e)/4*3 - (len(e) - len(bytes.TrimRight(e, "=")))
}

func (e encoded) decodeTo(ctx context.Context, w io.Writer) error {
	strict := base64.StdEncoding.Strict()
	decoded := make([]byte, strict.DecodedLen(min(len(e), chunkBytes)))
	for chunk := range slices.Chunk(e, chunkBytes) {
		n, err := strict.Decode(decoded, chunk)
		if err != nil {
			return errNotBase64
		}
		if _, err := w.Write(decoded[:n]); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}
