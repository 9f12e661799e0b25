package files

import (
	"bytes"
	"fmt"
	"io"

	"github.com/ibdoctor/ibdoctor/internal/input"
)

// A sizeLimit caps one kind of file.
type sizeLimit struct {
	Bytes, Items int
	Remedy       string
}

func (l sizeLimit) ReadAll(r io.Reader) ([]byte, error) {
	decoded, err := input.Open(r)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(decoded, int64(l.Bytes)+1))
	if len(text) > l.Bytes {
		return nil, fmt.Errorf("it is over the limit of %d MiB; %s", l.Bytes>>20, l.Remedy)
	}
	return bytes.TrimPrefix(text, []byte("\ufeff")), err
}

func (l sizeLimit) CheckItems(count int, noun string) error {
	if count > l.Items {
		return fmt.Errorf("it is over the limit of %d %s; %s", l.Items, noun, l.Remedy)
	}
	return nil
}

func (l sizeLimit) CheckJSON(text []byte) error {
	return l.CheckItems(bytes.Count(text, []byte(",")), "JSON records")
}
