package child

import (
	"encoding/binary"
	"io"
	"reflect"

	"github.com/ibdoctor/ibdoctor/internal/sys/wire"
)

// A message is a size of four bytes, and then a value of that size.
const (
	headerSize = 4
	maxMessage = 1 << 28
)

// send writes a value, or nil to end a stream. It fails only if the reader has gone, which the other side notices.
func send[T any](stream io.Writer, value *T) {
	message := wire.Append(make([]byte, headerSize, 256), &value)
	binary.LittleEndian.PutUint32(message, uint32(len(message)-headerSize))
	_, _ = stream.Write(message)
}

// next reads what one [send] wrote.
func next[T any](stream io.Reader) (*T, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(stream, header[:]); err != nil {
		return nil, err
	}
	size := binary.LittleEndian.Uint32(header[:])
	if size > maxMessage {
		return nil, wire.ErrDamaged
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(stream, data); err != nil {
		return nil, err
	}
	var value *T
	if err := wire.Decode(data, &value); err != nil {
		return nil, err
	}
	return value, nil
}

// merge copies the fields that are set in a part. It adds to a map, and replaces anything else.
func merge[Result any](result, part *Result) {
	to, from := reflect.ValueOf(result).Elem(), reflect.ValueOf(part).Elem()
	for i := range from.NumField() {
		switch target, field := to.Field(i), from.Field(i); {
		case field.IsZero():
		case field.Kind() == reflect.Map && !target.IsNil():
			for entries := field.MapRange(); entries.Next(); {
				target.SetMapIndex(entries.Key(), entries.Value())
			}
		default:
			target.Set(field)
		}
	}
}
