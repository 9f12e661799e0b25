package firmware

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
)

// erased is what unwritten flash reads as, and so the filler of every format.
const erased = 0xff

var (
	bigEndian    = binary.BigEndian
	littleEndian = binary.LittleEndian
)

// A span is a run of bytes in a file.
type span struct{ offset, size int64 }

func (s span) end() int64 { return s.offset + s.size }

// fill overwrites the part of the span that falls in chunk, which starts at offset.
func (s span) fill(chunk []byte, offset int64, with byte) {
	for at := max(s.offset, offset); at < min(s.end(), offset+int64(len(chunk))); at++ {
		chunk[at-offset] = with
	}
}

func dword(data []byte, offset int) uint32 { return bigEndian.Uint32(data[offset:]) }

func word(data []byte, offset int) uint16 { return bigEndian.Uint16(data[offset:]) }

// fixedString reads a field that ends at a NUL, or else fills its width.
func fixedString(field []byte) string {
	text, _, _ := bytes.Cut(field, []byte{0})
	return string(text)
}

func hasMagic(data []byte, offset int, magic string) bool {
	return len(data) >= offset && bytes.HasPrefix(data[offset:], []byte(magic))
}

// resembles reports whether data starts with magic, with at most a quarter of the bytes wrong.
func resembles(data []byte, magic string) bool {
	same := 0
	for i := range min(len(data), len(magic)) {
		if data[i] == magic[i] {
			same++
		}
	}
	return same >= len(magic)*3/4
}

func allOf(data []byte, b byte) bool { return bytes.Count(data, []byte{b}) == len(data) }

// fillerIn counts the bytes that are zero or erased.
func fillerIn(data []byte) int {
	return bytes.Count(data, []byte{0}) + bytes.Count(data, []byte{erased})
}

func blank(data []byte) bool { return allOf(data, 0) || allOf(data, erased) }

const headSize = 512

// headAt returns the bytes that identify a format, or as many as there are.
func headAt(file io.ReaderAt, offset int64) []byte {
	head := make([]byte, headSize)
	n, _ := file.ReadAt(head, offset) // a stickyErrReader has recorded any error
	return head[:n]
}

// A stickyErrReader records the first read error. The parsers can then treat any
// short read as the end of the file, and the caller discards their result.
type stickyErrReader struct {
	r   io.ReaderAt
	err error
}

func (w *stickyErrReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := w.r.ReadAt(p, offset)
	if w.err == nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}
