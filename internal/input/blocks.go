package input

import (
	"bufio"
	"bytes"
	"io"
)

// blockSize fits a processor's second-level cache, since a block is passed over several times.
const blockSize = 128 << 10

// Blocks scans text that [Decode] has returned in runs of whole lines, for a
// reader that searches rather than parses. Every line ends in LF alone, and is
// rid of colours and of the characters that would hide a word from a search.
// A line longer than a block is read in pieces, and only its last has the LF.
func Blocks(r io.Reader) *bufio.Scanner {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, blockSize), blockSize)
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := blockEnd(data, atEOF)
		if end == 0 {
			return 0, nil, nil
		}
		return end, scrub(data[:end]), nil
	})
	return scanner
}

// blockEnd returns zero if more must be read first.
func blockEnd(data []byte, atEOF bool) int {
	separators := "\n"
	switch {
	case atEOF:
		return len(data)
	case len(data) == blockSize:
		separators = "\n\r "
	}
	for _, separator := range []byte(separators) {
		// The CR at the very end may be half of a CRLF.
		searched := bytes.TrimRight(data, "\r")
		if bytes.IndexByte(searched, separator) >= 0 { // much the faster where there is none
			return bytes.LastIndexByte(searched, separator) + 1
		}
	}
	if len(data) == blockSize {
		return blockSize
	}
	return 0
}

// A blemish is something to take out of text, found by its first byte.
type blemish struct {
	first byte
	// mend returns how many bytes to replace, and a replacement that is no longer.
	mend func(text []byte) (length int, replacement string)
}

var blemishes = []blemish{
	{0, func(text []byte) (int, string) { return run(text, "\x00"), "" }}, // a crash leaves them
	{'\x1b', func(text []byte) (int, string) { return escapeLength(text), "" }},
	{'\r', func(text []byte) (int, string) {
		length := run(text, "\r")
		if length < len(text) && text[length] == '\n' {
			length++
		}
		return length, "\n"
	}},
	{0xc2, replacing("\u00a0", " ")},
	{0xe2, replacing("\u200b", "", "\u202f", " ", "\u2011", "-", "\u2212", "-", "\u2018", "'", "\u2019", "'", "\u201c", `"`, "\u201d", `"`)},
	{0xef, replacing("\ufeff", "")},
}

func replacing(oldAndNew ...string) func([]byte) (int, string) {
	return func(text []byte) (int, string) {
		for i := 0; i < len(oldAndNew); i += 2 {
			if old := oldAndNew[i]; len(text) >= len(old) && string(text[:len(old)]) == old {
				return len(old), oldAndNew[i+1]
			}
		}
		return 0, ""
	}
}

func run(text []byte, of string) int { return len(text) - len(bytes.TrimLeft(text, of)) }

// escapeLength measures a sequence that sets a colour or erases. Others are left for the renderer to disarm.
func escapeLength(text []byte) int {
	const reset = "\x1b(B" // as tput sgr0 begins
	if bytes.HasPrefix(text, []byte(reset)) {
		return len(reset)
	}
	if !bytes.HasPrefix(text, []byte("\x1b[")) {
		return 0
	}
	if end := 2 + run(text[2:], "0123456789;:"); end < len(text) && (text[end] == 'm' || text[end] == 'K') {
		return end + 1
	}
	return 0
}

// scrub mends every blemish in place.
func scrub(text []byte) []byte {
	for _, b := range blemishes {
		at := bytes.IndexByte(text, b.first)
		if at < 0 {
			continue
		}
		clean, rest := text[:at], text[at:]
		for len(rest) > 0 {
			length, replacement := b.mend(rest)
			clean, rest = append(clean, replacement...), rest[length:]
			skipped := 0
			if length == 0 {
				skipped = 1 // it only began like one
			}
			next := bytes.IndexByte(rest[skipped:], b.first)
			if next < 0 {
				next = len(rest) - skipped
			}
			clean, rest = append(clean, rest[:skipped+next]...), rest[skipped+next:]
		}
		text = clean
	}
	return text
}
