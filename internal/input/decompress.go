package input

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"
)

// maxDictionary bounds the memory of xz, which allocates its whole dictionary at once.
const maxDictionary = 128 << 20

// Decompress undoes gzip, bzip2 or xz, and passes other data through. Most callers want [Open].
func Decompress(r io.Reader) (*bufio.Reader, error) {
	const xzMagic = "\xfd7zXZ\x00"
	packed := bufio.NewReaderSize(r, blockSize) // the decoder asks for only 4 KiB at a time
	head, err := packed.Peek(len(xzMagic))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	var unpacked io.Reader
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		unpacked, err = gzip.NewReader(packed)
	case bytes.HasPrefix(head, []byte("BZh")):
		unpacked, err = bzip2.NewReader(packed), nil
	case bytes.HasPrefix(head, []byte(xzMagic)):
		unpacked, err = xz.ReaderConfig{DictCap: maxDictionary}.NewReader(packed)
	default:
		return packed, nil
	}
	if err != nil {
		return nil, Damaged(err)
	}
	return bufio.NewReader(&decompressor{Reader: unpacked}), nil
}

// A decompressor adds the remedy to its reader's error, and repeats that error so that a Peek cannot lose it.
type decompressor struct {
	io.Reader
	err error
}

func (d *decompressor) Read(p []byte) (n int, err error) {
	if d.err != nil {
		return 0, d.err
	}
	n, d.err = d.Reader.Read(p)
	if d.err != nil && !errors.Is(d.err, io.EOF) {
		d.err = Damaged(d.err)
	}
	return n, d.err
}

// Damaged adds the remedy to an error from unpacking, unless it has one already.
func Damaged(err error) error {
	if _, done := errors.AsType[damagedError](err); done {
		return err
	}
	return damagedError{err}
}

type damagedError struct{ cause error }

func (e damagedError) Unwrap() error { return e.cause }

func (e damagedError) Error() string {
	const remedy = "unpack it with xz -d, and give the result"
	if _, tooLarge := errors.AsType[*lzma.ErrDictSize](e.cause); tooLarge {
		return fmt.Sprintf("it is over the limit of %d MiB for an xz dictionary; %s", maxDictionary>>20, remedy)
	}
	message := e.cause.Error()
	if strings.HasPrefix(message, "xz: ") && strings.Contains(message, "filter") { // the library has no error type for this
		return "it uses an unsupported xz filter; " + remedy
	}
	return "it is damaged or cut off (" + message + "); copy it again"
}

const (
	tarMagic    = "ustar"
	tarMagicEnd = 257 + len(tarMagic)
)

// IsTar reports whether r starts with a tar archive. It consumes nothing.
func IsTar(r *bufio.Reader) bool {
	head, _ := r.Peek(tarMagicEnd) // the next read returns the error again
	return hasTarMagic(head)
}

func hasTarMagic(head []byte) bool {
	return len(head) >= tarMagicEnd && bytes.HasSuffix(head[:tarMagicEnd], []byte(tarMagic))
}
