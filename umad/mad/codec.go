package mad

// A codec carries fields between a struct and its bytes, in either direction,
// so that a layout is stated once.
type codec struct {
	data     []byte
	encoding bool // data must then start out zeroed
}

type unsigned interface {
	~uint8 | ~uint16 | ~uint32 | ~uint64
}

// field moves one big-endian field. Offset and width are in bits, as in the
// specification's tables.
func field[T unsigned](c codec, offset, width int, value *T) {
	var decoded uint64
	for i := range width {
		at, shift := (offset+i)/8, 7-(offset+i)%8
		if c.encoding {
			c.data[at] |= byte(uint64(*value)>>(width-1-i)&1) << shift
		}
		decoded = decoded<<1 | uint64(c.data[at]>>shift&1)
	}
	*value = T(decoded)
}
