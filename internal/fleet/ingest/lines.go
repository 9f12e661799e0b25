package ingest

import (
	"bytes"

	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// longestLine is twice what pdsh passes on. A longer line is read in pieces.
const longestLine = 256 << 10

// splitLines ends a line at LF or CR, which JSON never has inside a string. It
// keeps that byte, by which a line can be told from a piece of one.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	const stride = 4096 // so that a file with only CRs is not searched for LF again and again
	for from := 0; from < len(data); from += stride {
		part := data[from:min(from+stride, len(data))]
		end := bytes.IndexByte(part, '\n')
		if end >= 0 {
			part = part[:end]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			end = cr
		}
		if end >= 0 {
			return from + end + 1, data[:from+end+1], nil
		}
	}
	if len(data) == 0 || !atEOF && len(data) < longestLine {
		return 0, nil, nil
	}
	return len(data), data, nil
}

var colour = lazy.Compile("\x1b\\[[0-9;]*[mK]")

// tidy takes out what terminals, editors and web pages add. Unlike the readers
// of logs it leaves curly quotes alone, which inside a string would end it.
func tidy(line []byte) []byte {
	if bytes.IndexByte(line, '\x1b') >= 0 {
		line = colour().ReplaceAll(line, nil)
	}
	for _, blemish := range [...]struct{ old, mended string }{{"\ufeff", ""}, {"\u200b", ""}, {"\x00", ""}, {"\u00a0", " "}} {
		if bytes.IndexByte(line, blemish.old[0]) >= 0 {
			line = bytes.ReplaceAll(line, []byte(blemish.old), []byte(blemish.mended))
		}
	}
	return line
}
