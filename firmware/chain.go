package firmware

import "fmt"

// In FS1 and FS2 a header is followed by one or two boot blocks and a chain of sections.

// The last words of the header, counted back from its end.
const (
	headerRevision    = -0x18
	headerInfoPointer = -0x0c
	headerLength      = -0x08
	headerGUIDPointer = -0x04
)

const (
	sectionHeaderSize = 16
	maxSections       = 1024 // real images have about twenty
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

var chainNames = map[uint32]string{
	1: "DDR", 2: "Configuration", 3: "Jump addresses", 4: "EMT service", 5: "ROM", 6: "GUID",
	7: "Board ID", 8: "User data", 9: "FW Configuration", 10: "Image Info", 11: "DDRZ", 12: "Hash file",
}

type chainParser struct {
	parser

	whole         imageCRC // over the blocks, in the order of the chain
	hasWholeCRC   bool
	guidsAt       int64
	blocks        int
	bytesInBlocks int64
}

// follow verifies the image behind a header.
func (p *chainParser) follow(header []byte) {
	end := len(header)
	p.image.Revision = header[end+headerRevision]
	p.checkSum(header, end+headerInfoPointer)
	p.walk(int64(end))

	// After other damage, these would only report the same fault again.
	switch length := int64(dword(header, end+headerLength)); {
	case !p.image.Intact():
	case length > p.flash.size():
		p.damaged(int64(end+headerLength), "the file is truncated: it has %d bytes, and the image needs %d", p.flash.size(), length)
	case int64(dword(header, end+headerGUIDPointer)) != p.guidsAt:
		p.damaged(int64(end+headerGUIDPointer), "the header does not point to the GUID section")
	}
}

// checkSum checks a word whose four bytes must sum to zero.
func (p *chainParser) checkSum(header []byte, at int) {
	if header[at]+header[at+1]+header[at+2]+header[at+3] != 0 {
		p.damaged(int64(at), "a word of the header fails its checksum")
	}
}

// walk follows the chain as far as it can be trusted.
func (p *chainParser) walk(at int64) {
	for ; at != 0 && at != endOfChain; p.blocks++ {
		header, ok := p.read("the next section", span{at, sectionHeaderSize})
		if !ok {
			return
		}
		kind, length := dword(header, 0), int64(dword(header, 4))
		name, known := chainNames[kind]
		size, next := sectionHeaderSize+length*4+crcSize, int64(dword(header, 12))
		switch {
		case p.blocks == 0, p.blocks == 1 && !known:
			name, kind, size = "BOOT2", 0, bootBlockSize(header)
			next = at + size
		case kind == sectionEMT: // sized in bytes
			size = sectionHeaderSize + (length+3)/4*4 + crcSize
		case !known:
			name = fmt.Sprintf("type %d", kind)
		}
		if !p.block(name, kind, span{at, size}) {
			return
		}
		at = next
	}
}

// block verifies one boot block or section, and reports whether to go on.
func (p *chainParser) block(name string, kind uint32, s span) bool {
	data, ok := p.read("the "+name+" section", s)
	if !ok {
		return false
	}
	p.bytesInBlocks += s.size
	if p.bytesInBlocks > p.flash.size() || p.blocks == maxSections {
		p.damaged(s.offset, "the chain of sections has a loop")
		return false
	}
	p.whole = p.whole.add(data)

	covered := data[:s.size-crcSize]
	body, stored := covered[min(sectionHeaderSize, len(covered)):], dword(data, len(covered))
	hasGUIDs := kind == sectionGUID && len(body) >= 8
	if hasGUIDs {
		p.guidsAt = s.offset + sectionHeaderSize
	}
	switch {
	case hasGUIDs && stored == blankCRC && allOf(body, erased):
		p.image.BlankGUIDs = true
	case !p.compare(name, s, stored, crcOf(covered)):
	case hasGUIDs:
		p.image.NodeGUID = cardGUID(body)
	case kind == sectionInfo:
		p.readTags(s.offset, body)
	case kind == sectionFWConfig:
		p.readConfiguration(body)
	}
	return true
}
