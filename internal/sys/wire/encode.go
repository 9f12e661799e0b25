// Package wire copies a value from one process of a program to another.
//
// JSON prepares each type before its first use, which took a tenth of the time of status.
// Here both ends have the same types, so the data names none and nothing is prepared.
// It is therefore valid only within one build, and must never be stored.
//
// Unexported fields are copied too. Interfaces, functions and channels must be nil.
// A string arrives as valid UTF-8, as if it had been stored in JSON.
package wire

import (
	"encoding"
	"encoding/binary"
	"math"
	"reflect"
)

// Append appends the encoding of the value at a pointer.
func Append(data []byte, pointer any) []byte {
	return appendValue(data, reflect.ValueOf(pointer).Elem())
}

func appendValue(data []byte, v reflect.Value) []byte {
	if mayBeNil(v) {
		data = appendBool(data, !v.IsNil())
		if v.IsNil() {
			return data
		}
	}
	switch kind := v.Kind(); {
	case v.CanInt():
		return binary.AppendUvarint(data, uint64(v.Int()))
	case v.CanUint():
		return binary.AppendUvarint(data, v.Uint())
	case v.CanFloat():
		return binary.AppendUvarint(data, math.Float64bits(v.Float()))
	case kind == reflect.Bool:
		return appendBool(data, v.Bool())
	case kind == reflect.String:
		return appendSized(data, v.String())
	case kind == reflect.Pointer:
		return appendValue(data, v.Elem())
	case isBytes(v):
		return appendSized(data, v.Bytes())
	case kind == reflect.Slice, kind == reflect.Array:
		data = binary.AppendUvarint(data, uint64(v.Len()))
		for i := range v.Len() {
			data = appendValue(data, v.Index(i))
		}
		return data
	case kind == reflect.Map:
		return appendMap(data, v)
	default:
		return appendStruct(data, v) // it panics on any other kind
	}
}

func appendBool(data []byte, set bool) []byte {
	if set {
		return append(data, 1)
	}
	return append(data, 0)
}

func appendSized[T string | []byte](data []byte, text T) []byte {
	return append(binary.AppendUvarint(data, uint64(len(text))), text...)
}

func appendMap(data []byte, v reflect.Value) []byte {
	data = binary.AppendUvarint(data, uint64(v.Len()))
	key, element := newEntry(v)
	for entries := v.MapRange(); entries.Next(); {
		key.SetIterKey(entries)
		element.SetIterValue(entries)
		data = appendValue(appendValue(data, key), element)
	}
	return data
}

// appendStruct writes each field that is set after its number, which counts from 1, and then 0.
func appendStruct(data []byte, v reflect.Value) []byte {
	if own, has := ownEncoding(v); has {
		encoded, _ := own.MarshalBinary() // it fails only for a time zone that does not exist, and Decode then refuses it
		return appendSized(data, encoded)
	}
	for i := range v.NumField() {
		if !v.Field(i).IsZero() {
			data = appendValue(binary.AppendUvarint(data, uint64(i+1)), field(v, i))
		}
	}
	return append(data, 0)
}

func mayBeNil(v reflect.Value) bool {
	return v.Kind() == reflect.Pointer || v.Kind() == reflect.Slice || v.Kind() == reflect.Map
}

func isBytes(v reflect.Value) bool {
	return v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8
}

// newEntry returns variables for one key and one element of a map.
func newEntry(m reflect.Value) (key, element reflect.Value) {
	return reflect.New(m.Type().Key()).Elem(), reflect.New(m.Type().Elem()).Elem()
}

// field returns a field that can be read and set, even if it is unexported.
func field(v reflect.Value, i int) reflect.Value {
	f := v.Field(i)
	if f.CanSet() {
		return f
	}
	return reflect.NewAt(f.Type(), f.Addr().UnsafePointer()).Elem()
}

type binaryCoder interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// ownEncoding is for types such as time.Time and netip.Addr, which compare their pointers.
// A struct that only embeds one has its methods too, but starts with an exported field.
func ownEncoding(v reflect.Value) (binaryCoder, bool) {
	if v.NumField() == 0 || v.Field(0).CanSet() {
		return nil, false
	}
	return reflect.TypeAssert[binaryCoder](v.Addr())
}
