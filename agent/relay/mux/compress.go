package mux

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"codex-node/agent/link"
)

const (
	// MinCompressBytes spares keystrokes the work; they would gain nothing.
	MinCompressBytes = 1 << 10
	// zstdWindowBytes is what a decoder must remember, and the most it will.
	zstdWindowBytes = 1 << 20
	// unpackStepBytes is how much of a message Parts holds at a time.
	unpackStepBytes = 64 << 10
)

var errBadBody = violation("a body that does not unpack to its stated size")

type encoder struct {
	*zstd.Encoder
	body bytes.Buffer
}

// The coders are pooled so that an idle process gives their megabytes back.
// Their constructors fail on a bad option only.
var (
	encoders = sync.Pool{New: func() any {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedDefault),
			zstd.WithWindowSize(zstdWindowBytes), zstd.WithEncoderCRC(false), zstd.WithLowerEncoderMem(true),
			zstd.WithAllLitEntropyCompression(true)) // takes a quarter off base64
		return &encoder{Encoder: e}
	}}
	decoders = sync.Pool{New: func() any {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1),
			zstd.WithDecoderMaxWindow(zstdWindowBytes), zstd.WithDecodeAllCapLimit(true))
		return decoder
	}}
)

// Pack frames content, compressed if that makes it shorter.
func Pack(kind Kind, content ...[]byte) Packed {
	size := link.Message{Parts: content}.Size()
	if size < MinCompressBytes {
		return Plain(kind, content...)
	}
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	e.body.Reset()
	e.ResetContentSize(&e.body, int64(size))
	for _, part := range content {
		_, _ = e.Write(part) // Close repeats any error
	}
	if e.Close() != nil || e.body.Len() >= size {
		return Plain(kind, content...)
	}
	return Plain(kind, e.body.Bytes()).sealed(kind, size)
}

// AppendTo appends the content to dst. It never unpacks more than Size bytes.
func (f Frame) AppendTo(dst []byte) ([]byte, error) {
	if len(f.body) == f.Size {
		return append(dst, f.body...), nil
	}
	decoder := decoders.Get().(*zstd.Decoder)
	defer decoders.Put(decoder)
	end := len(dst) + f.Size
	dst = slices.Grow(dst, f.Size)
	content, err := decoder.DecodeAll(f.body, dst[len(dst):len(dst):end])
	if err != nil || len(content) != f.Size {
		return nil, errBadBody
	}
	return append(dst, content...), nil // in place, unless the decoder moved it
}

// Parts yields the content in steps, each valid until the next, and ends with
// an error unless it came to exactly Size bytes.
func (f Frame) Parts() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		if len(f.body) == f.Size {
			yield(f.body, nil)
			return
		}
		decoder := decoders.Get().(*zstd.Decoder)
		defer decoders.Put(decoder)
		defer decoder.Reset(nil) //nolint:errcheck // only lets go of the body
		err := decoder.Reset(bytes.NewReader(f.body))
		step := make([]byte, unpackStepBytes)
		for left := f.Size; err == nil && left > 0; left -= len(step) {
			step = step[:min(left, len(step))]
			if _, err = io.ReadFull(decoder, step); err == nil && !yield(step, nil) {
				return
			}
		}
		if err == nil {
			if n, err := decoder.Read(step); n == 0 && errors.Is(err, io.EOF) {
				return
			}
		}
		yield(nil, errBadBody)
	}
}
