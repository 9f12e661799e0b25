package firmware

import (
	"bytes"
	"errors"
	"io"
	"sync"
)

const pageSize = 32 << 10

// fillerPages are shared by all pages that are all zeros or all erased.
var fillerPages = sync.OnceValue(func() [2][]byte {
	return [2][]byte{make([]byte, pageSize), bytes.Repeat([]byte{erased}, pageSize)}
})

// A sparseFile holds an unpacked file, and uses no memory for filler. An image is
// as large as the flash, and nearly all filler.
type sparseFile struct {
	pages   [][]byte
	size    int64
	content int64
}

// load reads r to its end. The caller releases the file, even after an error.
func (b *budget) load(r io.Reader) (*sparseFile, error) {
	file, filler := &sparseFile{}, fillerPages()
	page := make([]byte, pageSize)
	for {
		n, err := fillPage(r, page)
		file.size += int64(n)
		switch {
		case file.size > maxFileSize:
			return file, errTooLarge()
		case bytes.Equal(page, filler[0]):
			file.pages = append(file.pages, filler[0])
		case bytes.Equal(page, filler[1]):
			file.pages = append(file.pages, filler[1])
		case b.content >= maxContent:
			return file, overLimit("%d MiB of unpacked content, excluding filler", maxContent>>20)
		default:
			file.pages, page = append(file.pages, page), make([]byte, pageSize)
			file.content += pageSize
			b.content += pageSize
		}
		if errors.Is(err, io.EOF) {
			return file, nil
		} else if err != nil {
			return file, err
		}
	}
}

// fillPage is like io.ReadFull, but keeps io.EOF distinct from a decompressor's io.ErrUnexpectedEOF.
func fillPage(r io.Reader, page []byte) (n int, err error) {
	for n < len(page) && err == nil {
		var more int
		more, err = r.Read(page[n:])
		n += more
	}
	return n, err
}

func (b *budget) release(file *sparseFile) {
	b.content -= file.content
	*file = sparseFile{}
}

func (f *sparseFile) ReadAt(p []byte, offset int64) (n int, err error) {
	for at := offset; n < len(p); at = offset + int64(n) {
		if at >= f.size {
			return n, io.EOF
		}
		n += copy(p[n:], f.pages[at/pageSize][at%pageSize:min(pageSize, f.size-at/pageSize*pageSize)])
	}
	return n, nil
}

// joined reads several files as one.
type joined []*sparseFile

func (j joined) ReadAt(p []byte, offset int64) (n int, err error) {
	for _, part := range j {
		more, _ := part.ReadAt(p[n:], offset) // it fails only at its end
		n, offset = n+more, max(offset-part.size, 0)
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (j joined) open() *io.SectionReader {
	var size int64
	for _, part := range j {
		size += part.size
	}
	return io.NewSectionReader(j, 0, size)
}
