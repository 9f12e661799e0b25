package firmware

import "io"

// Offsets in the header of FS2.
const (
	fs2ImageCRC   = 0x22
	fs2Failsafe   = 0x28
	fs2HeaderSize = 0x38
)

// parseFS2 reads a vendor's file, which is contiguous, or else a raw dump of a
// flash chip, where two images are interleaved in chunks.
func parseFS2(file *io.SectionReader, start int64) *Image {
	image, chunk := parseFS2Layout(flash{file: file, start: start})
	if chunk == 0 || image.Intact() && start == 0 {
		return image
	}
	dump, _ := parseFS2Layout(flash{file: file, start: start, chunk: chunk})
	if dump.Intact() || start != 0 {
		dump.Striped = true
		return dump
	}
	return image
}

// parseFS2Layout also returns the size of the image's chunks, which is zero unless it is failsafe.
func parseFS2Layout(f flash) (image *Image, chunk int64) {
	p := chainParser{parser: parser{flash: f, image: Image{Format: FS2}}}
	header, ok := p.read("the header", span{0, fs2HeaderSize})
	if !ok {
		return p.finish(), 0
	}
	p.checkSum(header, fs2Failsafe)
	const failsafeBit, chunkBits = 0x8, 0x7
	if flags := header[fs2Failsafe+3]; flags&failsafeBit != 0 {
		chunk = minSlotOffset << (flags & chunkBits)
	}
	p.checkSlot(chunk)

	stored := uint32(word(header, fs2ImageCRC))
	bigEndian.PutUint16(header[fs2ImageCRC:], blankCRC)
	p.whole = newImageCRC.add(header)
	p.follow(header)
	if p.image.Intact() && p.hasWholeCRC && !p.image.BlankGUIDs && p.whole.sum() != stored {
		p.damaged(0, "the whole image has CRC 0x%04x, but the computed CRC is 0x%04x", stored, p.whole.sum())
	}
	return p.finish(), chunk
}
