package input

import (
	"bufio"
	"bytes"
	"io"
	"iter"
)

// blockSize fits a processor's second-level cache, since a block is scanned several times.
const blockSize = 128 << 10

// Blocks scans the text from [Open] in blocks of whole lines, for a reader that
// searches rather than parses. Every line ends in LF alone, and has no colour
// codes or other characters that would hide a word from a search.
// A line longer than a block is read in pieces, and only its last has the LF.
func Blocks(r io.Reader) *bufio.Scanner {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, blockSize), blockSize)
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := blockEnd(data, atEOF)
		if end == 0 {
			return 0, nil, nil
		}
		return end, normalize(data[:end]), nil
	})
	return scanner
}

// blockEnd returns zero if more must be read first.
func blockEnd(data []byte, atEOF bool) int {
	if atEOF {
		return len(data)
	}
	if len(data) < blockSize {
		return 0
	}
	searched := bytes.TrimRight(data, "\r") // the CR at the very end may be half of a CRLF
	for _, separator := range []byte("\n\r ") {
		if bytes.IndexByte(searched, separator) >= 0 { // much faster than LastIndexByte if there is none
			return bytes.LastIndexByte(searched, separator) + 1
		}
	}
	return blockSize
}

// Ahead yields a scanner's tokens in order, each with what prepare made of it,
// while other goroutines read and prepare the next few. Once they have all
// been yielded, the scanner's Err may be called.
func Ahead[T any](scanner *bufio.Scanner, prepare func([]byte) T) iter.Seq2[[]byte, T] {
	const buffers = 8
	type pending struct {
		token    []byte
		prepared chan T
	}
	return func(yield func([]byte, T) bool) {
		full, empty := make(chan pending, buffers), make(chan []byte, buffers)
		defer close(empty)
		for range buffers {
			empty <- nil
		}
		go func() {
			defer close(full)
			for buffer := range empty {
				if !scanner.Scan() {
					return
				}
				next := pending{append(buffer[:0], scanner.Bytes()...), make(chan T, 1)}
				go func() { next.prepared <- prepare(next.token) }()
				full <- next
			}
		}()
		for next := range full {
			if !yield(next.token, <-next.prepared) {
				return
			}
			empty <- next.token
		}
	}
}
