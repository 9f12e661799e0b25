package firmware

import (
	"errors"
	"io"
)

// flash maps an image's addresses onto a file.
type flash struct {
	r     io.ReaderAt
	size  int64
	start int64
	chunk int64 // if not zero, the image fills only every other chunk of this size
	err   error // the first failure of r
}

// read reports false if any of the bytes lie outside the file.
func (f *flash) read(address, size int64) ([]byte, bool) {
	if address+size > f.size {
		return nil, false
	}
	data := make([]byte, size)
	for rest := data; len(rest) > 0; {
		piece, offset := rest, f.start+address
		if f.chunk != 0 {
			piece = rest[:min(int64(len(rest)), f.chunk-address%f.chunk)]
			offset += address / f.chunk * f.chunk
		}
		if n, err := f.r.ReadAt(piece, offset); n < len(piece) {
			if f.err == nil && !errors.Is(err, io.EOF) {
				f.err = err
			}
			return nil, false
		}
		rest, address = rest[len(piece):], address+int64(len(piece))
	}
	return data, true
}
