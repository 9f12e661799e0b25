// Package input turns files, as people save and paste them, into lines of text.
// It decompresses and decodes them, splits them into lines, recognises the host
// labels of parallel shells, and limits their size. It opens no file itself.
package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// Open returns the text in r, decompressed and as UTF-8.
// If r holds something other than text, the error says what, and how to get text from it.
func Open(r io.Reader) (io.Reader, error) {
	unpacked, err := Decompress(r)
	if err != nil {
		return nil, err
	}
	text := bufio.NewReader(transform.NewReader(unpacked, unicode.BOMOverride(transform.Nop)))
	head, err := peekPastHole(text)
	if err != nil {
		return nil, err
	}
	if what, remedy := otherFormat(head); what != "" {
		return nil, fmt.Errorf("it is %s, not text; %s", what, remedy)
	}
	return text, nil
}

// maxHole ends the reading of /dev/zero.
const maxHole = 4 << 30

// peekPastHole skips the NULs at the start of a log that was truncated while it was open, as by logrotate's copytruncate.
func peekPastHole(text *bufio.Reader) ([]byte, error) {
	head, err := text.Peek(text.Size())
	for hole := int64(0); err == nil && hole < maxHole && bytes.Count(head, []byte{0}) == len(head); hole += int64(len(head) - 1) {
		_, _ = text.Discard(len(head) - 1) // keep one, so that a file of NULs is not taken for an empty file
		head, err = text.Peek(text.Size())
	}
	if errors.Is(err, io.EOF) {
		return head, nil
	}
	return head, err
}

// otherFormats are the files that are often given in place of text, by their first bytes.
var otherFormats = []struct{ magic, what, remedy string }{
	{"\x28\xb5\x2f\xfd", "zstd data", "unpack it with zstdcat"},
	{"PK\x03\x04", "a zip archive", "unpack it first"},
	{"LPKSHHRH", "a binary journal", "pipe in journalctl -k --file FILE"},
	{"%PDF-", "a PDF", "copy the text out of it"},
	{"{\\rtf", "an RTF document", "save it as plain text"},
}

func otherFormat(head []byte) (what, remedy string) {
	for _, format := range otherFormats {
		if bytes.HasPrefix(head, []byte(format.magic)) {
			return format.what, format.remedy
		}
	}
	switch {
	case hasTarMagic(head):
		return "a tar archive", "unpack it, or if it is a copy of a host, give it to status --from"
	case isBinary(head):
		return "binary data", "check the file name, or save the tool's output as UTF-8 text"
	}
	return "", ""
}

// isBinary counts scattered NULs as control characters, but not a run of them, which a crash leaves in a real log.
func isBinary(head []byte) bool {
	const minRun = 4
	var printable, control int
	for i, b := range head {
		switch {
		case b >= ' ' && b != 0xff, b == '\t', b == '\n', b == '\r', b == '\x1b':
			printable++
		case b != 0, i > 0 && head[i-1] != 0 && i+minRun <= len(head) && runLength(head[i:i+minRun], "\x00") < minRun:
			control++
		}
	}
	return len(head) > 0 && control*20 >= printable
}

var ownJSON = lazy.Compile(`^\W*\{\s*"(schema": ?\d+,\s*"command|ibdoctor_snapshot|ibdoctor_state)"`)

// IsOwnJSON reports whether a text is one of ibdoctor's reports, snapshots or histories.
func IsOwnJSON(text []byte) bool {
	head := text[:min(len(text), 64)]
	return bytes.ContainsRune(head, '{') && ownJSON().Match(head)
}
