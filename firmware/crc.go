package firmware

import "sync"

// imageCRC is the CRC-16 of sections and of whole images: polynomial 0x100b,
// not reflected, inverted at the end.
type imageCRC uint16

// newImageCRC starts at 0xffff shifted through 16 zero bits, which is how the
// vendor's bit-by-bit form translates to a table.
const newImageCRC imageCRC = 0xf6aa

var crcTable = sync.OnceValue(func() *[256]imageCRC {
	var table [256]imageCRC
	for i := range table {
		crc := imageCRC(i) << 8
		for range 8 {
			crc = crc<<1 ^ crc>>15*0x100b
		}
		table[i] = crc
	}
	return &table
})

func (c imageCRC) add(data []byte) imageCRC {
	table := crcTable()
	for _, b := range data {
		c = c<<8 ^ table[byte(c>>8)^b]
	}
	return c
}

func (c imageCRC) sum() uint32 { return uint32(^c) }
