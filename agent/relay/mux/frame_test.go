package mux

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"testing/iotest"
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

// claiming changes the size that a frame states.
func claiming(frame Packed, size int) Packed {
	frame = slices.Clone(frame)
	binary.BigEndian.PutUint32(frame[5:], uint32(size))
	return frame
}

func TestTheWireFormatOfVersion2(t *testing.T) {
	if got, want := string(Plain(Hello, []byte(Version))), "\x01\x00\x00\x00\x11\x00\x00\x00\x11codex-node-link/2"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := []Kind{Hello, Refused, Unavailable, Ready, Admitted, Message, Fragment, Closed}; !slices.Equal(got, []Kind{1, 2, 3, 4, 5, 6, 7, 8}) {
		t.Errorf("the kinds are %v", got)
	}
}

func TestUnpackingStopsAtTheStatedSize(t *testing.T) {
	const size = FragmentBytes
	bomb := Pack(Message, make([]byte, size))
	for _, stated := range []int{100_000, size - 1, size + 1} {
		frame, err := parse(claiming(bomb, stated), 2*size)
		if err != nil {
			t.Fatal(err)
		}
		if content, err := frame.AppendTo(nil); !errors.Is(err, ErrViolation) {
			t.Errorf("AppendTo, stated %d: %d bytes, %v", stated, len(content), err)
		}
		err = frame.Unpack(func(content []byte) { t.Errorf("Unpack, stated %d: got %d bytes", stated, len(content)) })
		if !errors.Is(err, ErrViolation) {
			t.Errorf("Unpack, stated %d: %v", stated, err)
		}
	}
}

func TestASmallBodyCannotUnpackToMuch(t *testing.T) {
	body := compress(make([]byte, 24<<20), nil)
	frame := Frame{Kind: Message, Size: 100_000, body: body}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := frame.AppendTo(nil)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, ErrViolation) || used > 4<<20 {
		t.Errorf("%v after allocating %d bytes", err, used)
	}
}

func TestSplitKeepsEveryByteAndNeverEndsACutMessage(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	sizes := []int{0, 1, FragmentBytes - 1, FragmentBytes, FragmentBytes + 1, 2 * FragmentBytes}
	for range 10 {
		sizes = append(sizes, random.IntN(4*FragmentBytes))
	}
	for _, size := range sizes {
		message := make([]byte, size)
		for i := range message {
			message[i] = byte(random.IntN(16))
		}
		for _, end := range []error{io.EOF, ErrCut} {
			joined, ended, err := splitAndJoin(t, io.MultiReader(bytes.NewReader(message), iotest.ErrReader(end)))
			if errors.Is(end, ErrCut) {
				if ended || !errors.Is(err, ErrCut) {
					t.Errorf("%d bytes and a cut: ended %t, %v", size, ended, err)
				}
			} else if !ended || err != nil || !bytes.Equal(joined, message) {
				t.Errorf("%d bytes came back as %d: ended %t, %v", size, len(joined), ended, err)
			}
		}
	}
}

func splitAndJoin(t *testing.T, message io.Reader) (joined []byte, ended bool, err error) {
	for packed, err := range Split(message, nil) {
		if err != nil {
			return joined, ended, err
		}
		frame, err := parse(packed, FragmentBytes)
		if err != nil {
			t.Fatal(err)
		}
		joined, err = frame.AppendTo(joined)
		if err != nil {
			t.Fatal(err)
		}
		ended = frame.Kind == Message
	}
	return joined, ended, nil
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
	for _, seed := range []Packed{Plain(Ready), Plain(Closed, []byte{3, 0xe8}), Pack(Fragment, text), claiming(Pack(Message, text), 1000), Packed("GET / HTTP/1.1\r\n")} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		const maxSize = FragmentBytes
		data = data[:min(len(data), maxSize)]
		if frame, err := parse(Pack(Message, data), len(data)); err != nil {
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
		if content, err := frame.AppendTo(nil); err == nil && len(content) != frame.Size {
			t.Fatalf("stated %d, unpacked %d", frame.Size, len(content))
		}
	})
}
