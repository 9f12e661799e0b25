package firmware

import "fmt"

// A parser is the state that all formats share: the bytes, and the image as parsed so far.
type parser struct {
	flash flash
	image Image
}

const (
	crcSize        = 4
	maxSectionSize = 0x400000 // of those that are read whole
)

func (p *parser) damaged(offset int64, format string, args ...any) {
	p.image.Damage = append(p.image.Damage, Damage{offset, fmt.Sprintf(format, args...)})
}

// truncated reports only the first damage, since everything after the end is missing too.
func (p *parser) truncated(what string, offset int64) {
	if p.image.Intact() {
		p.damaged(offset, "the file is truncated: it has %d bytes, and %s is beyond its end", p.flash.size(), what)
	}
}

func (p *parser) read(what string, s span) ([]byte, bool) {
	if s.size > maxSectionSize+sectionHeaderSize+crcSize {
		p.damaged(s.offset, "%s has an impossible size of %d bytes", what, s.size)
		return nil, false
	}
	data, ok := p.flash.read(s)
	if !ok {
		p.truncated(what, s.offset)
	}
	return data, ok
}

// compare records a section, and reports whether its CRC is right.
func (p *parser) compare(name string, s span, stored, computed uint32) bool {
	p.image.Sections = append(p.image.Sections, Section{name, s.offset, s.size})
	if stored != computed {
		p.damaged(s.offset, "the %s section has CRC 0x%04x, but the computed CRC is 0x%04x", name, stored, computed)
	}
	return stored == computed
}

// readWithCRC reads a section whose last dword is the CRC of the rest. It returns
// false if the section is truncated or damaged.
func (p *parser) readWithCRC(name string, s span) ([]byte, bool) {
	data, ok := p.read("the "+name+" section", s)
	if !ok {
		return nil, false
	}
	covered := len(data) - crcSize
	return data, p.compare(name, s, dword(data, covered), crcOf(data[:covered]))
}

// bootBlock verifies the code that a chip loads first, and returns where it ends.
func (p *parser) bootBlock(at int64) (end int64, ok bool) {
	header, ok := p.read("the boot code", span{at, 8})
	if !ok {
		return 0, false
	}
	block := span{at, bootBlockSize(header)}
	_, ok = p.readWithCRC("BOOT2", block)
	return block.end(), ok
}

func bootBlockSize(header []byte) int64 { return (int64(dword(header, 4)) + 4) * 4 }

// checkSlot reports an image that is in neither the first slot nor the second.
func (p *parser) checkSlot(slotSize int64) {
	if p.flash.start != 0 && p.flash.start != slotSize {
		p.damaged(0, "the image starts at 0x%x, where no HCA looks for one", p.flash.start)
	}
}

// finish returns the image, after the one check that every format has.
func (p *parser) finish() *Image {
	if p.image.Intact() && p.flash.size()%4 != 0 {
		p.damaged(p.flash.size(), "the file's length is not a multiple of 4, so bytes were added or lost")
	}
	return &p.image
}
