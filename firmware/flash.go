package firmware

import "io"

// flash maps an image's addresses onto a file.
type flash struct {
	file  *io.SectionReader
	start int64
	chunk int64 // if not zero, the image fills only every other chunk of this size
}

func (f flash) size() int64 { return f.file.Size() }

// has reports whether all of a span is in the file. The offset of an empty span must be in it too.
func (f flash) has(s span) bool { return s.offset >= 0 && s.size >= 0 && f.start+s.end() <= f.size() }

func (f flash) readInto(data []byte, address int64) bool {
	for len(data) > 0 {
		piece, offset := data, f.start+address
		if f.chunk != 0 {
			piece = data[:min(int64(len(data)), f.chunk-address%f.chunk)]
			offset += address / f.chunk * f.chunk
		}
		if n, _ := f.file.ReadAt(piece, offset); n < len(piece) {
			return false
		}
		data, address = data[len(piece):], address+int64(len(piece))
	}
	return true
}

// read reports false if any of the bytes lie outside the file.
func (f flash) read(s span) ([]byte, bool) {
	if !f.has(s) {
		return nil, false
	}
	data := make([]byte, s.size)
	return data, f.readInto(data, s.offset)
}

// stream passes a span to use in chunks of whole cache lines, which use may modify.
// It stops at the end of the file, so the caller's checksum then fails.
func (f flash) stream(s span, use func(chunk []byte, address int64)) {
	buffer := make([]byte, min(max(s.size, 0), 512*cacheLineSize))
	for at := s.offset; at < s.end(); at += int64(len(buffer)) {
		buffer = buffer[:min(int64(len(buffer)), s.end()-at)]
		if !f.readInto(buffer, at) {
			return
		}
		use(buffer, at)
	}
}
