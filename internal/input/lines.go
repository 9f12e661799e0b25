package input

import (
	"bufio"
	"bytes"
	"io"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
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

// escapes are what mail, web pages and syslog write in place of a character.
var escapes = strings.NewReplacer(
	"=3D", "=", "=C2=A0", " ",
	"&gt;", ">", "&lt;", "<", "&quot;", `"`, "&#39;", "'", "&nbsp;", " ", "&amp;", "&",
	"#011", " ", "#012", " ", `\x09`, " ", `\x0a`, " ",
)

// autoLink matches what Markdown editors make of anything that looks like an address, such as net_ib.cc.
var autoLink = lazy.Compile(`\[([^\s\[\]]+)\]\(https?://[^\s)]*\)`)

// Clean removes what terminals, editors and mail add to a line, and leaves one
// space between its words.
func Clean(line string) string {
	if mayBeEscaped(line) {
		line = escapes.Replace(string(scrub([]byte(line))))
	}
	if strings.Contains(line, "](http") {
		line = autoLink().ReplaceAllString(line, "$1")
	}
	return strings.TrimRight(strings.TrimLeft(strings.Join(strings.Fields(line), " "), "> `"), " `")
}

// mayBeEscaped spares most lines the slow part of [Clean].
func mayBeEscaped(line string) bool {
	for i := range len(line) {
		if b := line[i]; b < ' ' || b > '~' || b == '&' || b == '#' || b == '\\' {
			return true
		}
	}
	return strings.Contains(line, "=3D") || strings.Contains(line, "=C2")
}
