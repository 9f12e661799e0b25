package text

import (
	"bufio"
	"bytes"
	"io"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/lazy"
)

// longestLine bounds memory. A longer line is read in pieces.
const longestLine = 64 << 10

// Lines scans text that [Decode] has returned.
func Lines(r io.Reader) *bufio.Scanner {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, longestLine), 2*longestLine)
	scanner.Split(splitLines)
	return scanner
}

// splitLines ends a line at LF, CRLF or a lone CR.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexByte(data, '\n')
	if end < 0 {
		end = len(data)
	}
	if cr := bytes.IndexByte(data[:end], '\r'); cr >= 0 && len(bytes.TrimLeft(data[cr:end], "\r")) > 0 {
		return cr + 1, data[:cr], nil
	}
	if end == len(data) && (end == 0 || !atEOF && end < longestLine) {
		return 0, nil, nil
	}
	return min(end+1, len(data)), bytes.TrimRight(data[:end], "\r"), nil
}

var (
	colours = lazy.Compile("\x1b\\[[0-9;]*[mK]")
	debris  = strings.NewReplacer("\ufeff", "", "\u200b", "", "\x00", "", "=3D", "=", "\u2212", "-")
)

// Clean removes what terminals, editors and mail add to a line, and leaves one
// space between its words.
func Clean(line string) string {
	if strings.Contains(line, "\x1b") {
		line = colours().ReplaceAllString(line, "")
	}
	line = strings.Join(strings.Fields(debris.Replace(line)), " ")
	return strings.TrimLeft(line, "> ")
}
