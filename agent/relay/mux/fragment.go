package mux

import (
	"errors"
	"io"
	"iter"
)

// FragmentBytes is how much of a message goes into one frame. Each frame is
// compressed by itself, so that a relay can pass on a message of any size while
// it holds only one frame. Smaller fragments would compress worse.
const FragmentBytes = 256 << 10

// Split reads a message and yields it in frames: any number of Fragment frames,
// then a Message frame. If peek is not nil, it is shown the message's first
// bytes before the first frame is yielded.
func Split(message io.Reader, peek func(head []byte)) iter.Seq2[Packed, error] {
	return func(yield func(Packed, error) bool) {
		frame, err := packNext(message, peek)
		for yield(frame, err) {
			if err != nil || frame.EndsMessage() {
				return
			}
			frame, err = packNext(message, nil)
		}
	}
}

func packNext(message io.Reader, peek func([]byte)) (Packed, error) {
	buffer := buffers.Get().(*[FragmentBytes]byte)
	defer buffers.Put(buffer)
	// io.ReadFull would give the same error for the message's end and for a cut.
	var size int
	var err error
	for size < FragmentBytes && err == nil {
		var n int
		n, err = message.Read(buffer[size:])
		size += n
	}
	kind := Fragment
	if errors.Is(err, io.EOF) {
		kind = Message
	} else if err != nil {
		return nil, err
	}
	if peek != nil {
		peek(buffer[:size])
	}
	return Pack(kind, buffer[:size]), nil
}
