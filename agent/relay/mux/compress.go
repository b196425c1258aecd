package mux

import (
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
)

const (
	// minCompressBytes spares keystrokes the work; they would gain nothing.
	minCompressBytes = 1 << 10
	// maxDecoders is how many frames a process decompresses at once.
	maxDecoders = 2
)

// The constructors of the coders fail on a bad option only.
var (
	// encoding lets one frame be compressed at a time, which takes some 2 ms. An
	// encoder holds 5 MiB, and is pooled so that an idle process gives them back.
	encoding sync.Mutex
	encoders = sync.Pool{New: func() any {
		e, _ := zstd.NewWriter(nil,
			zstd.WithEncoderConcurrency(1),
			zstd.WithEncoderLevel(zstd.SpeedBetterCompression),
			zstd.WithWindowSize(FragmentBytes),
			zstd.WithEncoderCRC(false),
			zstd.WithLowerEncoderMem(true),
			zstd.WithAllLitEntropyCompression(true)) // takes a quarter off base64
		return e
	}}
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil,
			zstd.WithDecoderConcurrency(maxDecoders),
			zstd.WithDecoderMaxWindow(FragmentBytes),
			zstd.WithDecodeAllCapLimit(true))
		return d
	})
)

// buffers holds the space for one fragment while it is put together or taken apart.
var buffers = sync.Pool{New: func() any { return new([FragmentBytes]byte) }}

// Pack frames at most FragmentBytes of content, compressed if that is shorter.
func Pack(kind Kind, content []byte) Packed {
	if len(content) < minCompressBytes {
		return Plain(kind, content)
	}
	buffer := buffers.Get().(*[FragmentBytes]byte)
	defer buffers.Put(buffer)
	body := compress(content, buffer[:0])
	if len(body) >= len(content) {
		return Plain(kind, content)
	}
	frame := Plain(kind, body)
	frame.setSize(len(content))
	return frame
}

func compress(content, dst []byte) []byte {
	encoding.Lock()
	defer encoding.Unlock()
	encoder := encoders.Get().(*zstd.Encoder)
	defer encoders.Put(encoder)
	return encoder.EncodeAll(content, dst)
}

// Unpack calls use with the content, which is valid only during the call.
func (f Frame) Unpack(use func(content []byte)) error {
	if len(f.body) == f.Size {
		use(f.body)
		return nil
	}
	buffer := buffers.Get().(*[FragmentBytes]byte)
	defer buffers.Put(buffer)
	content, err := f.AppendTo(buffer[:0])
	if err == nil {
		use(content)
	}
	return err
}

// AppendTo appends the content to dst. It never unpacks more than Size bytes.
func (f Frame) AppendTo(dst []byte) ([]byte, error) {
	if len(f.body) == f.Size {
		return append(dst, f.body...), nil
	}
	dst = slices.Grow(dst, f.Size)
	space := dst[len(dst) : len(dst) : len(dst)+f.Size]
	content, err := decoder().DecodeAll(f.body, space)
	if err != nil || len(content) != f.Size {
		return nil, violation("a body that does not unpack to its stated size")
	}
	return append(dst, content...), nil // in place, unless the decoder moved it
}
