package input

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

// blockSize fits a processor's second-level cache, since a block is scanned several times.
const blockSize = 128 << 10

// Blocks reads the text from [Open] in blocks of whole lines, for a reader that searches rather than parses.
// It calls search on the next few blocks concurrently, and use on each in order, until use or the reading fails.
//
// Every line ends in LF alone, and has no colour codes or other characters that would hide a word from a search.
// A line longer than a block is read in pieces, and only its last has the LF.
func Blocks[T any](r io.Reader, search func(block []byte) T, use func(block []byte, found T) error) error {
	const buffers = 8
	type block struct {
		text  []byte
		found chan T
	}
	full, empty := make(chan *block, buffers), make(chan []byte, buffers)
	defer close(empty)
	for range buffers {
		empty <- nil
	}
	var readErr error
	go func() {
		defer close(full)
		var rest []byte
		for buffer := range empty {
			buffer = append(slices.Grow(buffer[:0], blockSize), rest...)
			for len(buffer) < blockSize && readErr == nil {
				var n int
				n, readErr = r.Read(buffer[len(buffer):blockSize])
				buffer = buffer[:len(buffer)+n]
			}
			end := len(buffer)
			if readErr == nil {
				end = blockEnd(buffer)
			}
			b := &block{buffer[:end], make(chan T, 1)}
			rest = buffer[end:]
			go func() {
				b.text = normalize(b.text)
				b.found <- search(b.text)
			}()
			full <- b
			if readErr != nil {
				return
			}
		}
	}()
	for b := range full {
		found := <-b.found
		if len(b.text) > 0 {
			if err := use(b.text, found); err != nil {
				return err
			}
		}
		empty <- b.text
	}
	if errors.Is(readErr, io.EOF) {
		return nil
	}
	return readErr
}

// blockEnd splits a full buffer after its last line or, failing that, after its last word.
func blockEnd(buffer []byte) int {
	searched := bytes.TrimRight(buffer, "\r") // the CR at the very end may be half of a CRLF
	for _, separator := range []byte("\n\r ") {
		if bytes.IndexByte(searched, separator) >= 0 { // much faster than LastIndexByte if there is none
			return bytes.LastIndexByte(searched, separator) + 1
		}
	}
	return len(buffer)
}
