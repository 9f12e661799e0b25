// Package input reads files as people save and paste them, and puts counts, lists
// and lengths of time into words.
package input

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// notText names the files that people mistake for text, by their first bytes.
var notText = []struct{ magic, what string }{
	{"\xfd7zXZ\x00", "xz data; unpack it with xzcat"},
	{"\x28\xb5\x2f\xfd", "zstd data; unpack it with zstdcat"},
	{"BZh91AY", "bzip2 data; unpack it with bzcat"},
	{"PK\x03\x04", "a zip archive; unpack it first"},
	{"LPKSHHRH", "a binary journal; pipe in journalctl -k --file FILE"},
	{"%PDF-", "a PDF; copy the text out of it"},
	{"{\\rtf", "rich text; save it as plain text"},
}

// Decode returns r as UTF-8. It unpacks gzip, which is how logs are rotated,
// and decodes UTF-16, which is how Windows saves them.
func Decode(r io.Reader) (io.Reader, error) {
	buffered, head, err := peek(r)
	if err == nil && bytes.HasPrefix(head, []byte("\x1f\x8b")) {
		if r, err = gzip.NewReader(buffered); err == nil {
			buffered, head, err = peek(r)
		}
	}
	if err != nil {
		return nil, err
	}
	for _, kind := range notText {
		if bytes.HasPrefix(head, []byte(kind.magic)) {
			return nil, fmt.Errorf("it is not text but %s", kind.what)
		}
	}
	if IsTar(head) {
		return nil, errors.New("it is not text but a tar archive; unpack it, or if it is a copy of a host, give it to status --from")
	}
	if order, ok := utf16Order(head); ok {
		return transform.NewReader(buffered, unicode.UTF16(order, unicode.UseBOM).NewDecoder()), nil
	}
	if isBinary(head) {
		return nil, errors.New("it is binary data, not text; check the name, or save as text what the tool in question prints")
	}
	return buffered, nil
}

const (
	tarMagic       = "ustar"
	tarMagicOffset = 257

	// TarHeadSize is how much of a file [IsTar] needs.
	TarHeadSize = tarMagicOffset + len(tarMagic)
)

// IsTar reports whether a file that starts with head is a tar archive.
func IsTar(head []byte) bool {
	return len(head) >= TarHeadSize && string(head[tarMagicOffset:TarHeadSize]) == tarMagic
}

// largestHole ends the reading of /dev/zero.
const largestHole = 4 << 30

func peek(r io.Reader) (*bufio.Reader, []byte, error) {
	buffered := bufio.NewReader(r)
	head, err := buffered.Peek(buffered.Size())
	// A log that was emptied under its writer, as by logrotate's copytruncate, starts with a hole.
	for hole := int64(0); err == nil && hole < largestHole && bytes.Count(head, []byte{0}) == len(head); hole += int64(len(head) - 1) {
		_, _ = buffered.Discard(len(head) - 1) // one stays, so that zeros alone are not taken for an empty file
		head, err = buffered.Peek(buffered.Size())
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return buffered, head, err
}

// utf16Order goes by the byte order mark, or else by the zero in every other byte.
func utf16Order(head []byte) (unicode.Endianness, bool) {
	var zeros [2]int
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	most, few := len(head)*2/5, len(head)/20
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe")), zeros[1] > most && zeros[0] <= few:
		return unicode.LittleEndian, true
	case bytes.HasPrefix(head, []byte("\xfe\xff")), zeros[0] > most && zeros[1] <= few:
		return unicode.BigEndian, true
	}
	return unicode.LittleEndian, false
}

// isBinary forgives runs of zeros, which a crash leaves in a real log.
func isBinary(head []byte) bool {
	var printable, control int
	for _, b := range head {
		switch {
		case b >= ' ' && b != 0xff, b == '\t', b == '\n', b == '\r', b == '\x1b':
			printable++
		case b != 0:
			control++
		}
	}
	return len(head) > 0 && control*20 >= printable
}
