package wire

import (
	"encoding/binary"
	"errors"
	"math"
	"reflect"
	"unicode/utf8"
)

// ErrDamaged means that [Append] did not write the data for this type.
var ErrDamaged = errors.New("damaged data")

// Decode stores what [Append] wrote at a pointer to a zero value.
func Decode(data []byte, pointer any) error {
	d := decoder{rest: data}
	d.fill(reflect.ValueOf(pointer).Elem())
	if d.damaged || len(d.rest) > 0 {
		return ErrDamaged
	}
	return nil
}

// A decoder reads only zeros once it has met damage, and a zero ends every loop.
type decoder struct {
	rest    []byte
	damaged bool
}

func (d *decoder) fail() { d.rest, d.damaged = nil, true }

func (d *decoder) number() uint64 {
	n, size := binary.Uvarint(d.rest)
	if size <= 0 {
		d.fail()
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

// count reads a number of elements, each of which takes a byte at least.
func (d *decoder) count() int {
	n := d.number()
	if n > uint64(len(d.rest)) {
		d.fail()
		return 0
	}
	return int(n)
}

func (d *decoder) sized() []byte {
	size := d.count()
	data := d.rest[:size]
	d.rest = d.rest[size:]
	return data
}

// fill sets a variable that is zero.
func (d *decoder) fill(v reflect.Value) {
	if mayBeNil(v) && d.number() == 0 {
		return
	}
	switch kind := v.Kind(); {
	case v.CanInt():
		v.SetInt(int64(d.number()))
	case v.CanUint():
		v.SetUint(d.number())
	case v.CanFloat():
		v.SetFloat(math.Float64frombits(d.number()))
	case kind == reflect.Bool:
		v.SetBool(d.number() != 0)
	case kind == reflect.String:
		v.SetString(validText(d.sized()))
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.fill(v.Elem())
	case isBytes(v):
		v.SetBytes(append([]byte{}, d.sized()...))
	case kind == reflect.Slice, kind == reflect.Array:
		d.fillList(v)
	case kind == reflect.Map:
		d.fillMap(v)
	case kind == reflect.Struct:
		d.fillStruct(v)
	default:
		d.fail()
	}
}

// validText replaces each invalid byte as JSON does, so that a fact equals its stored copy.
func validText(text []byte) string {
	if utf8.Valid(text) {
		return string(text)
	}
	return string([]rune(string(text)))
}

func (d *decoder) fillList(v reflect.Value) {
	count := d.count()
	if v.Kind() == reflect.Slice {
		v.Set(reflect.MakeSlice(v.Type(), count, count))
	}
	if count != v.Len() {
		d.fail()
		return
	}
	for i := range count {
		d.fill(v.Index(i))
	}
}

func (d *decoder) fillMap(v reflect.Value) {
	count := d.count()
	v.Set(reflect.MakeMapWithSize(v.Type(), count))
	key, element := newEntry(v)
	for range count {
		d.fill(key)
		d.fill(element)
		v.SetMapIndex(key, element)
		key.SetZero()
		element.SetZero()
	}
}

func (d *decoder) fillStruct(v reflect.Value) {
	if own, has := ownEncoding(v); has {
		if own.UnmarshalBinary(d.sized()) != nil {
			d.fail()
		}
		return
	}
	for number := d.number(); number != 0; number = d.number() {
		if number > uint64(v.NumField()) {
			d.fail()
			return
		}
		d.fill(field(v, int(number-1)))
	}
}
