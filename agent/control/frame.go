package control

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// headerBytes is a kind and the length of the body.
	headerBytes = 1 + 4
	// maxFrameBytes is far above any status or keystroke.
	maxFrameBytes = 1 << 20
)

// kind is the first byte of a frame, and says what its body holds.
type kind byte

// A stream opens with askStatus, askAttach or askWaits. The node's last frame is reply or failure.
const (
	askStatus kind = 'S'
	askAttach kind = 'A' // an attachRequest
	askWaits  kind = 'W'
	waits     kind = 'w' // what each thread waits for in the node's terminals
	data      kind = 'd' // terminal input or output
	resize    kind = 'r' // a pty.Size
	reply     kind = 'R' // an agent.Status, or a pty.Exit
	failure   kind = 'F' // a message
)

func writeFrame(w io.Writer, k kind, body []byte) error {
	frame := make([]byte, headerBytes, headerBytes+len(body))
	frame[0] = byte(k)
	binary.BigEndian.PutUint32(frame[1:], uint32(len(body)))
	_, err := w.Write(append(frame, body...))
	return err
}

func writeJSON(w io.Writer, k kind, value any) error {
	body, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true)) // an error may quote any path
	if err != nil {
		return err
	}
	return writeFrame(w, k, body)
}

func readFrame(r io.Reader) (kind, []byte, error) {
	var header [headerBytes]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint32(header[1:])
	if size > maxFrameBytes {
		return 0, nil, fmt.Errorf("a frame of %d bytes is over the limit", size)
	}
	body := make([]byte, size)
	_, err := io.ReadFull(r, body)
	return kind(header[0]), body, err
}
