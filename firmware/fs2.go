package firmware

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/ibdoctor/ibdoctor/ib"
)

// An FS2 image is a header, one or two boot blocks and a chain of sections.

// Offsets in the header.
const (
	fs2ImageCRC    = 0x22
	fs2Failsafe    = 0x28
	fs2InfoPointer = 0x2c
	fs2Length      = 0x30
	fs2GUIDPointer = 0x34
	fs2HeaderSize  = 0x38
)

const (
	sectionHeaderSize = 16
	crcSize           = 4
	largestSection    = 0x400000
	mostSections      = 1024 // real images have about twenty
	endOfChain        = 0xff000000
	blankCRC          = 0xffff
)

// The section types that get special treatment.
const (
	sectionEMT      = 4
	sectionGUID     = 6
	sectionFWConfig = 9
	sectionInfo     = 10
)

var sectionNames = map[uint32]string{
	1: "DDR", 2: "Configuration", 3: "Jump addresses", 4: "EMT service", 5: "ROM", 6: "GUID",
	7: "Board ID", 8: "User data", 9: "FW Configuration", 10: "Image Info", 11: "DDRZ", 12: "Hash file",
}

var bigEndian = binary.BigEndian

// parseFS2 reads a vendor's file, which is contiguous, or else a raw dump of a
// flash chip, where two images are interleaved in chunks.
func parseFS2(r io.ReaderAt, size, start int64) (*Image, error) {
	contiguous := fs2Parser{flash: flash{r: r, size: size, start: start}}
	image, err := contiguous.parse()
	if err != nil || contiguous.chunk == 0 || image.Intact() && start == 0 {
		return image, err
	}
	striped := fs2Parser{flash: flash{r: r, size: size, start: start, chunk: contiguous.chunk}}
	dump, err := striped.parse()
	if err != nil || dump.Intact() || start != 0 {
		return dump, err
	}
	return image, nil
}

type fs2Parser struct {
	flash flash
	image Image

	chunk         int64 // zero unless the image is failsafe
	whole         imageCRC
	hasWholeCRC   bool
	guidsAt       int64
	bytesInBlocks int64
}

func (p *fs2Parser) parse() (*Image, error) {
	p.image.Format = FS2
	if header, ok := p.read("the header", 0, fs2HeaderSize); ok {
		p.checkHeader(header)
		stored := uint32(bigEndian.Uint16(header[fs2ImageCRC:]))
		bigEndian.PutUint16(header[fs2ImageCRC:], blankCRC)
		p.whole = newImageCRC.add(header)
		p.walk()
		p.checkWhole(header, stored)
	}
	return &p.image, p.flash.err
}

func (p *fs2Parser) damaged(offset int64, format string, args ...any) {
	p.image.Damage = append(p.image.Damage, Damage{offset, fmt.Sprintf(format, args...)})
}

func (p *fs2Parser) read(what string, offset, size int64) ([]byte, bool) {
	data, ok := p.flash.read(offset, size)
	if !ok {
		p.damaged(offset, "the file is cut off: it has %d bytes, and %s lies beyond them", p.flash.size, what)
	}
	return data, ok
}

func (p *fs2Parser) checkHeader(header []byte) {
	for _, at := range []int64{fs2Failsafe, fs2InfoPointer} {
		if header[at]+header[at+1]+header[at+2]+header[at+3] != 0 {
			p.damaged(at, "a word of the header fails its checksum")
		}
	}
	const failsafeBit, chunkBits = 0x8, 0x7
	if flags := header[fs2Failsafe+3]; flags&failsafeBit != 0 {
		p.chunk = lowestSlot << (flags & chunkBits)
	}
	if p.flash.start != 0 && p.flash.start != p.chunk {
		p.damaged(fs2Failsafe, "the image starts at 0x%x, where no card would look for it", p.flash.start)
	}
}

// walk follows the chain as far as it can be trusted.
func (p *fs2Parser) walk() {
	for at := int64(fs2HeaderSize); at != 0 && at != endOfChain; {
		header, ok := p.read("the next section", at, sectionHeaderSize)
		if !ok {
			return
		}
		kind, length := bigEndian.Uint32(header), int64(bigEndian.Uint32(header[4:]))
		name, known := sectionNames[kind]
		size, next := sectionHeaderSize+length*4+crcSize, int64(bigEndian.Uint32(header[12:]))
		switch blocks := len(p.image.Sections); {
		case blocks == 0, blocks == 1 && !known:
			name, kind, size = "BOOT2", 0, (length+4)*4
			next = at + size
		case kind == sectionEMT: // sized in bytes
			size = sectionHeaderSize + (length+3)/4*4 + crcSize
		case !known:
			name = fmt.Sprintf("type %d", kind)
		}
		if !p.block(name, kind, at, size) {
			return
		}
		at = next
	}
}

// block verifies one boot block or section, and reports whether to go on.
func (p *fs2Parser) block(name string, kind uint32, at, size int64) bool {
	if size > sectionHeaderSize+largestSection+crcSize {
		p.damaged(at, "the %s section claims an impossible %d bytes", name, size)
		return false
	}
	data, ok := p.read("the end of the "+name+" section", at, size)
	if !ok {
		return false
	}
	if p.bytesInBlocks += size; p.bytesInBlocks > p.flash.size || len(p.image.Sections) == mostSections {
		p.damaged(at, "the chain of sections runs in a circle")
		return false
	}
	p.image.Sections = append(p.image.Sections, Section{name, at, size})
	p.whole = p.whole.add(data)

	covered, stored := data[:size-crcSize], bigEndian.Uint32(data[size-crcSize:])
	body := covered[min(sectionHeaderSize, len(covered)):]
	if kind == sectionGUID && len(body) >= 8 {
		p.guidsAt = at + sectionHeaderSize
		if stored == blankCRC && bigEndian.Uint64(body) == ^uint64(0) {
			p.image.BlankGUIDs = true
			return true
		}
	}
	if computed := newImageCRC.add(covered).sum(); computed != stored {
		p.damaged(at, "the %s section has CRC 0x%04x, but its content gives 0x%04x", name, stored, computed)
		return true
	}
	switch {
	case kind == sectionGUID && len(body) >= 8:
		p.image.NodeGUID = ib.GUID(bigEndian.Uint64(body))
	case kind == sectionInfo:
		p.readInfo(at, body)
	case kind == sectionFWConfig:
		p.readConfiguration(body)
	}
	return true
}

// checkWhole checks what only the header states. After other damage it would
// merely repeat the news.
func (p *fs2Parser) checkWhole(header []byte, storedCRC uint32) {
	length := int64(bigEndian.Uint32(header[fs2Length:]))
	switch {
	case !p.image.Intact():
	case length > p.flash.size:
		p.damaged(fs2Length, "the file is cut off: it has %d bytes, and the image needs %d", p.flash.size, length)
	case p.flash.size%4 != 0:
		p.damaged(p.flash.size, "the file's length is not a multiple of 4, so bytes were added or lost")
	case int64(bigEndian.Uint32(header[fs2GUIDPointer:])) != p.guidsAt:
		p.damaged(fs2GUIDPointer, "the header does not point to the GUID section")
	case p.hasWholeCRC && !p.image.BlankGUIDs && p.whole.sum() != storedCRC:
		p.damaged(0, "the whole image has CRC 0x%04x, but its content gives 0x%04x", storedCRC, p.whole.sum())
	}
}
