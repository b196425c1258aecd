// Package lines reads the lines of a rollout file, plain or compressed, in memory
// that depends neither on the size of the file nor on that of a line.
package lines

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"
)

const (
	compressedSuffix = ".zst"
	// maxDecoderMemory is the most memory, in bytes, that a compressed file may ask of its
	// decoder. It is the zstd tool's own limit; Codex's files ask for 2 MiB.
	maxDecoderMemory = 128 << 20
)

// decoders run no goroutines of their own, so one that is dropped needs no closing.
var decoders = sync.Pool{New: func() any {
	decoder, _ := zstd.NewReader(nil, // fails only for an invalid option
		zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(false), zstd.WithDecoderMaxWindow(maxDecoderMemory))
	return decoder
}}

// A File is an open rollout. Reads stop at the size it had when it was opened.
type File struct {
	Info       fs.FileInfo
	Compressed bool
	file       *os.File
}

// PlainName returns the name that a rollout has when it is not compressed.
func PlainName(path string) string {
	return strings.TrimSuffix(path, compressedSuffix)
}

// Open opens the rollout at path under its plain name, or else its compressed one.
func Open(path string) (*File, error) {
	plain := PlainName(path)
	var err error
	// Codex may decompress the file between the first two tries.
	for _, name := range []string{plain, plain + compressedSuffix, plain} {
		var file *os.File
		file, err = openShared(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		info, err := file.Stat()
		if err == nil && !info.Mode().IsRegular() {
			err = fmt.Errorf("%s is not a regular file", name)
		}
		if err != nil {
			return nil, errors.Join(err, file.Close())
		}
		return &File{Info: info, Compressed: name != plain, file: file}, nil
	}
	return nil, err
}

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }

// ReadAt reads the file's bytes as they are stored.
func (f *File) ReadAt(p []byte, offset int64) (int, error) { return f.file.ReadAt(p, offset) }

// A Text reads a file's text, decompressed if need be, until its context ends.
type Text struct {
	// Offset is where the next read begins.
	Offset int64

	ctx     context.Context
	file    *File
	decoder *zstd.Decoder
}

// Text starts reading at the beginning of the file. Texts are independent of
// each other, and each must be closed.
func (f *File) Text(ctx context.Context) *Text {
	return &Text{ctx: ctx, file: f}
}

// SetContext makes further reads stop when ctx ends.
func (t *Text) SetContext(ctx context.Context) { t.ctx = ctx }

// Close frees the decoder.
func (t *Text) Close() {
	if t.decoder != nil {
		_ = t.decoder.Reset(nil) // fails only once the decoder is closed
		decoders.Put(t.decoder)
		t.decoder = nil
	}
}

func (t *Text) Read(p []byte) (n int, err error) {
	if err := t.ctx.Err(); err != nil {
		return 0, err
	}
	if t.file.Compressed {
		n, err = t.decompress(p)
	} else if left := t.file.Info.Size() - t.Offset; left > 0 {
		n, err = t.file.ReadAt(p[:min(int64(len(p)), left)], t.Offset)
	} else {
		err = io.EOF
	}
	t.Offset += int64(n)
	return n, err
}

func (t *Text) decompress(p []byte) (int, error) {
	if t.decoder == nil {
		t.decoder = decoders.Get().(*zstd.Decoder)
		if err := t.decoder.Reset(io.NewSectionReader(t.file, 0, t.file.Info.Size())); err != nil {
			return 0, err
		}
	}
	n, err := t.decoder.Read(p)
	var unreadable *fs.PathError
	switch {
	case err == nil || errors.Is(err, io.EOF) || errors.As(err, &unreadable):
		return n, err
	case t.Offset+int64(n) > 0:
		// The file is damaged or cut short from here on. What came before is intact.
		return n, io.EOF
	default:
		return n, fmt.Errorf("decompress %s: %w", t.file.file.Name(), err)
	}
}

// SkipTo moves to offset. In a compressed file that costs decompressing up to
// there, from the beginning if it is behind.
func (t *Text) SkipTo(offset int64) error {
	if !t.file.Compressed {
		t.Offset = offset
		return nil
	}
	if offset < t.Offset {
		t.Close()
		t.Offset = 0
	}
	_, err := io.CopyN(io.Discard, t, offset-t.Offset)
	return err
}
