package mux

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"runtime"
	"slices"
	"testing"
)

func parse(packed []byte, maxSize int) (Frame, error) {
	r := bytes.NewReader(packed)
	frame, length, err := readHeader(r, maxSize)
	if err == nil {
		frame.body = make([]byte, length)
		_, err = io.ReadFull(r, frame.body)
	}
	return frame, err
}

func joinParts(frame Frame) (content []byte, err error) {
	for part, err := range frame.Parts() {
		if err != nil {
			return content, err
		}
		content = append(content, part...)
	}
	return content, nil
}

// claiming changes the size that a frame states.
func claiming(frame Packed, size int) Packed {
	frame = slices.Clone(frame)
	binary.BigEndian.PutUint32(frame[5:], uint32(size))
	return frame
}

func TestTheWireFormatOfVersion1(t *testing.T) {
	if got, want := string(Plain(Hello, []byte(Version))), "\x01\x00\x00\x00\x11\x00\x00\x00\x11codex-node-link/1"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := []Kind{Hello, Refused, Unavailable, Ready, Admitted, Message, Part, Closed}; !slices.Equal(got, []Kind{1, 2, 3, 4, 5, 6, 7, 8}) {
		t.Errorf("the kinds are %v", got)
	}
}

func TestUnpackingStopsAtTheStatedSize(t *testing.T) {
	const size = 24 << 20
	bomb := Pack(Message, make([]byte, size))
	for _, stated := range []int{100_000, size - 1, size + 1} {
		frame, err := parse(claiming(bomb, stated), 2*size)
		if err != nil {
			t.Fatal(err)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err = frame.AppendTo(nil)
		runtime.ReadMemStats(&after)
		// The race detector doubles what growing a slice allocates.
		if used := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, ErrViolation) || used > uint64(2*stated+4<<20) {
			t.Errorf("AppendTo, stated %d: %v after allocating %d bytes", stated, err, used)
		}
		if content, err := joinParts(frame); !errors.Is(err, ErrViolation) || len(content) > stated {
			t.Errorf("Parts, stated %d: %v after %d bytes", stated, err, len(content))
		}
	}
}

func TestEveryCutFrameIsAnError(t *testing.T) {
	frame := Plain(Message, []byte("whole"))
	for end := range frame {
		if _, content, err := ReadPlain(bytes.NewReader(frame[:end]), 100); !errors.Is(err, ErrCut) {
			t.Errorf("%d bytes: got %q, %v", end, content, err)
		}
	}
}

func FuzzFrame(f *testing.F) {
	text := bytes.Repeat([]byte("output "), 300)
	for _, seed := range []Packed{Plain(Ready), Plain(Closed, []byte{3, 0xe8}), Pack(Part, text), claiming(Pack(Message, text), 1000), Packed("GET / HTTP/1.1\r\n")} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		const maxSize = 1 << 20
		if frame, err := parse(Pack(Message, data[:len(data)/2], data[len(data)/2:]), len(data)); err != nil {
			t.Fatal(err)
		} else if content, err := frame.AppendTo([]byte("kept")); err != nil || string(content) != "kept"+string(data) {
			t.Fatalf("%q came back as %q, %v", data, content, err)
		}

		if _, content, err := ReadPlain(bytes.NewReader(data), maxSize); err == nil && !bytes.HasPrefix(data[headerBytes:], content) {
			t.Fatalf("ReadPlain made up %q", content)
		}
		frame, err := parse(data, maxSize)
		if err != nil {
			return
		}
		whole, wholeErr := frame.AppendTo(nil)
		joined, joinedErr := joinParts(frame)
		if wholeErr == nil && len(whole) != frame.Size || joinedErr == nil && len(joined) != frame.Size || len(joined) > frame.Size {
			t.Fatalf("stated %d, unpacked %d and %d", frame.Size, len(whole), len(joined))
		}
		if wholeErr == nil && joinedErr == nil && !bytes.Equal(whole, joined) {
			t.Fatal("the two ways to unpack disagree")
		}
	})
}
