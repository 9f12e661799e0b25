package firmware

import (
	"bufio"
	"compress/gzip"
	"errors"
	"io"
	"strings"

	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"
)

func openXZ(r io.Reader) (io.Reader, error) {
	stream, err := xz.ReaderConfig{DictCap: maxDictionary}.NewReader(bufio.NewReader(r))
	if err != nil {
		return nil, err
	}
	return xzReader{stream}, nil
}

// xzReader distinguishes unsupported features from damage.
type xzReader struct{ io.Reader }

func (r xzReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if _, tooLarge := errors.AsType[*lzma.ErrDictSize](err); tooLarge {
		err = overLimit("%d MiB for an xz dictionary", maxDictionary>>20)
	} else if err != nil && strings.Contains(err.Error(), "filter") { // the library has no type for this
		err = &UnreadableError{"packed by xz with an unsupported filter", unpackIt, true}
	}
	return n, err
}

func openGzip(r io.Reader) (io.Reader, error) {
	stream, err := gzip.NewReader(r)
	return gzipReader{stream}, err
}

// gzipReader ignores trailing data that is not another stream, as gzip does for a file that is padded to a block.
type gzipReader struct{ io.Reader }

func (r gzipReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if errors.Is(err, gzip.ErrHeader) {
		err = io.EOF
	}
	return n, err
}
