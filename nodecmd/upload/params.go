package upload

import (
	"bytes"
	"context"
	"encoding/base64"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/request"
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
	content = quoted[1 : len(quoted)-1]
	if bytes.IndexByte(content, '\\') >= 0 { // some encoders escape the slash
		if content, err = jsontext.AppendUnquote(make([]byte, 0, len(content)), quoted); err != nil || bytes.ContainsAny(content, "\r\n") {
			return "", nil, errNotBase64
		}
	}
	if padding := bytes.IndexByte(content, '='); len(content)%4 != 0 || padding >= 0 && padding < len(content)-len("==") {
		return "", nil, errNotBase64
	}
	if content.size() > maxFileBytes {
		return "", nil, request.Invalid("%s holds more than %d MiB", contentParam, maxFileBytes>>20)
	}
	return name, content, nil
}

// takeContent finds the content's JSON string, and returns the params with an
// empty one in its place. That spares two copies of 22 MB in reading the others.
func takeContent(raw []byte) (quoted, rest []byte) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw), jsontext.AllowInvalidUTF8(true)) // reads a Buffer in place
	token, err := decoder.ReadToken()
	for isObject := token.Kind() == '{'; isObject && err == nil && decoder.PeekKind() == '"'; {
		if token, err = decoder.ReadToken(); err != nil {
			break
		}
		isContent := token.String() == contentParam
		var value jsontext.Value
		if value, err = decoder.ReadValue(); isContent && value.Kind() == '"' {
			end := int(decoder.InputOffset())
			start := end - len(value)
			return raw[start:end], slices.Concat(raw[:start], []byte(`""`), raw[end:])
		}
	}
	return nil, raw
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
