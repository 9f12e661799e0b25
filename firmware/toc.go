package firmware

import (
	"cmp"
	"fmt"
	"slices"
)

// From FS3 on, a table of contents lists the sections: the ITOC those of the
// firmware, and from FS4 on the DTOC those that describe one physical card.

const (
	magicITOC = "ITOC\x04\x08\x15\x16\x23\x42\xca\xfa\xba\xca\xfe\x00"
	magicDTOC = "DTOC\x04\x08\x15\x16\x23\x42\xca\xfa\xba\xca\xfe\x00"

	sectorSize    = 0x1000
	tocEntrySize  = 32 // and that of the header
	maxTOCEntries = 64

	// A cache line is 64 bytes of code and a CRC or, if it is encrypted, a tag.
	cacheLineSize = 68
	cacheLineData = 64
)

type crcPlace int

const (
	crcInEntry crcPlace = iota
	crcNowhere
	crcInSection
)

// An entry is a line in a table of contents.
type entry struct {
	at         int64
	kind       sectionType
	data       span
	crcPlace   crcPlace
	crc        uint32
	absolute   bool // its address counts from the start of the flash, not of the image
	deviceData bool
	cacheLines bool
}

type tocParser struct {
	parser
	// component is true inside an archive, which may leave out the magic and the device data.
	component bool

	entries  []entry
	info     []byte
	devInfos int
	newer    string // what is of a later layout than this package knows
}

// table verifies a table and its sections. It reports false if the list of sections cannot be trusted.
func (p *tocParser) table(name string, at int64) bool {
	if _, ok := p.readWithCRC(name+"_HEADER", span{at, tocEntrySize}); !ok {
		return false
	}
	for n := int64(1); n <= maxTOCEntries; n++ {
		line := span{at + n*tocEntrySize, tocEntrySize}
		raw, ok := p.read("the "+name, line)
		switch {
		case !ok:
			return false
		case sectionType(raw[0]) == endOfTable:
			if next, _ := p.flash.read(span{line.end(), tocEntrySize}); validEntry(next) {
				p.damaged(line.offset, "entry %d of the %s is erased", n, name)
				return false
			}
			return true
		case !validEntry(raw):
			p.damaged(line.offset, "entry %d of the %s fails its CRC", n, name)
			return false
		}
		e := p.decodeEntry(raw, line.offset)
		e.deviceData = e.deviceData || name == "DTOC"
		p.entries = append(p.entries, e)
		if !e.deviceData || !p.component {
			p.section(e)
		}
	}
	p.damaged(at, "the %s has no end", name)
	return false
}

func validEntry(raw []byte) bool {
	return len(raw) == tocEntrySize && sectionType(raw[0]) != endOfTable && dword(raw, 0x1c) == crcOf(raw[:0x1c])
}

func (p *tocParser) decodeEntry(raw []byte, at int64) entry {
	e := entry{
		at: at, kind: sectionType(raw[0]), crc: uint32(word(raw, 0x1a)), cacheLines: raw[4]&0x40 != 0,
		data: span{int64(dword(raw, 0x14) & 0x7ffffffc), int64(dword(raw, 0) & 0x00fffffc)},
	}
	if mode := raw[0x19]; p.image.Format == FS3 {
		e.crcPlace, e.deviceData, e.absolute = crcPlace(mode&1), mode&2 != 0, raw[0x14]&0x80 == 0
	} else {
		e.crcPlace = crcPlace(mode & 7)
	}
	return e
}

func (p *tocParser) flashOf(e entry) flash {
	if e.absolute {
		return flash{file: p.flash.file}
	}
	return p.flash
}

// head returns the first bytes of a section, or nothing if it is shorter.
func (p *tocParser) head(e entry, size int64) []byte {
	if e.data.size < size {
		return nil
	}
	data, _ := p.flashOf(e).read(span{e.data.offset, size})
	return data
}

func (p *tocParser) section(e entry) {
	switch {
	case !p.flashOf(e).has(e.data):
		p.truncated("the "+e.kind.String()+" section", e.data.offset)
	case e.kind == devInfo && p.image.Format != FS3 && !hasMagic(p.head(e, 16), 0, magicDevInfo):
		// A spare copy, which makes updates of the other one failsafe.
	case p.encrypted(e):
		p.image.Security.Encrypted = true
		p.image.leaveUnchecked(EncryptedBody)
	case p.verify(e):
		p.readIdentity(e)
	}
}

// encrypted tests several lines, so that one damaged CRC is not mistaken for a tag.
func (p *tocParser) encrypted(e entry) bool {
	const lines = 3
	if !e.cacheLines {
		return false
	}
	tags := 0
	for line := range slices.Chunk(p.head(e, lines*cacheLineSize), cacheLineSize) {
		if word(line, cacheLineData) != 0 {
			tags++
		}
	}
	return tags == lines
}

func (e entry) hasCRC() bool {
	return e.crcPlace == crcInEntry || e.crcPlace == crcInSection && e.data.size >= crcSize
}

func (p *tocParser) verify(e entry) bool {
	if !e.hasCRC() {
		return true
	}
	f, covered, stored := p.flashOf(e), e.data, e.crc
	if e.crcPlace == crcInSection {
		covered.size -= crcSize
		if last, ok := f.read(span{covered.end(), crcSize}); ok {
			stored = uint32(word(last, 2))
		}
	}
	crc := newImageCRC
	f.stream(covered, func(chunk []byte, _ int64) { crc = crc.add(chunk) })
	return p.compare(e.kind.String(), e.data, stored, crc.sum())
}

const magicDevInfo = "mDevInfo\x23\x42\xca\xfa\xba\xca\xfe\x00"

// readIdentity reads the sections that identify the image, and the card that it was read from.
func (p *tocParser) readIdentity(e entry) {
	const baseGUID = 0x28
	switch head := p.head(e, baseGUID+8); {
	case e.kind == imageInfo && e.data.size >= infoSize:
		p.readInfo(p.head(e, infoSize))
	case e.kind == mfgInfo && head != nil:
		p.image.OriginalPSID = PSID(fixedString(head[:maxPSIDLen]))
	case e.kind == devInfo && head != nil:
		p.devInfos++
		p.image.NodeGUID = cardGUID(head[baseGUID:])
	}
}

func (p *tocParser) find(kinds ...sectionType) (entry, bool) {
	at := slices.IndexFunc(p.entries, func(e entry) bool { return slices.Contains(kinds, e.kind) })
	if at < 0 {
		return entry{}, false
	}
	return p.entries[at], true
}

// require reports nothing after other damage, which may have hidden the section.
func (p *tocParser) require(kind sectionType, present bool) {
	if !present && p.image.Intact() {
		p.damaged(0, "the image lacks a valid %s section", kind)
	}
}

// firmwareEnd is where the last section ends that is not device data.
func (p *tocParser) firmwareEnd() (end int64) {
	for _, e := range p.entries {
		if !e.deviceData {
			end = max(end, e.data.end())
		}
	}
	return end
}

// checkLayout notes a binary version that is newer than 1.x.
func (p *tocParser) checkLayout(major byte) {
	if major > 1 {
		p.newer = fmt.Sprintf("binary version %d", major)
	}
}

// checkSlotSize allows for the chips whose 4 MiB images lie in slots of 8.
func (p *tocParser) checkSlotSize(log2 uint16) {
	const usual, small, large = 21, 22, 23
	log2 = cmp.Or(log2, usual)
	if log2 == small && p.flash.start == 1<<large {
		log2 = large
	}
	p.checkSlot(1 << min(log2, 32))
}

func (p *tocParser) result() (*Image, error) {
	if p.image.OriginalPSID == p.image.PSID || p.image.PSID == "" {
		p.image.OriginalPSID = ""
	}
	if p.newer != "" && p.image.Intact() {
		return nil, tooNew(fmt.Sprintf("an %s image with %s", p.image.Format, p.newer))
	}
	return p.finish(), nil
}

// checkDeviceData verifies the DTOC of FS4 and FS5. It is located from the end of
// the file, so this also detects bytes that were added to or lost from the filler.
func (p *tocParser) checkDeviceData() {
	size, end := p.withoutUpdateSignature(), p.flash.start+p.burnSize()
	switch {
	case !p.image.Intact():
		return
	case size < end:
		p.truncated("the end of the firmware", size)
		return
	case size == end:
		p.image.Reduced = true
		return
	}
	optional := p.component
	p.flash.start, p.component = 0, false
	at := size - sectorSize
	if divisor := int64(p.info[infoDTOCDivisor]); divisor != 0 {
		at = size/(2*divisor) - sectorSize
	}
	if head, _ := p.flash.read(span{at, magicSize}); !hasMagic(head, 0, magicDTOC) {
		if !optional {
			p.damaged(max(at, 0), "the device data table (DTOC) is not at the expected offset: the file is truncated, padded or damaged")
		}
		return
	}
	if p.table("DTOC", at) {
		_, hasMfgInfo := p.find(mfgInfo)
		p.require(mfgInfo, hasMfgInfo)
		p.require(devInfo, p.devInfos > 0)
		if p.devInfos > 1 {
			p.damaged(at, "there are %d %s sections in use, but there should be one", p.devInfos, devInfo)
		}
	}
}

// burnSize is the length of the firmware. If the ITOC is encrypted, only IMAGE_INFO gives it.
func (p *tocParser) burnSize() int64 {
	if stated := int64(dword(p.info, infoBurnSize)); len(p.entries) == 0 || p.image.Format == FS5 && stated != 0 {
		return stated
	}
	return p.firmwareEnd()
}
