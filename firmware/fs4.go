package firmware

import "slices"

// An FS4 or FS5 image starts with sixteen pointers to its parts.

// Offsets in the header.
const (
	fs4Format   = 0x10
	fs4Filler   = 0x14
	fs4Pointers = 0x18
	pointerSize = 8
)

const (
	pointerBootRecord      = 0
	pointerBoot            = 1
	pointerITOC            = 2
	pointerToolsArea       = 3
	pointerBootHeader      = 6 // FS5
	pointerInfo            = 10
	pointerKeys            = 12
	pointerSecurityVersion = 13 // FS4; a value, not an address
	pointerHashes          = 15
)

type pointers [16]int64

func (p *tocParser) parseFS4or5() {
	to, ok := p.readPointers()
	if !ok {
		return
	}
	const toolsAreaSize, slotLog2, layoutMajor = 0x40, 4, 6
	if tools, ok := p.readWithCRC("TOOLS_AREA", span{to[pointerToolsArea], toolsAreaSize}); ok {
		p.checkSlotSize(word(tools, slotLog2))
		p.checkLayout(tools[layoutMajor])
	}
	var boot bootHeader
	if p.image.Format == FS5 {
		boot = p.readBootHeader(to[pointerBootHeader])
	} else {
		p.image.Security.Version = uint32(to[pointerSecurityVersion])
	}
	if at, readable := p.locateITOC(to[pointerITOC]); readable {
		p.plainBody(to, at, boot)
	} else {
		p.encryptedBody(to, boot)
	}
	if p.info == nil {
		return
	}
	if p.image.Format == FS5 || p.image.Security.Encrypted {
		const keyUUID = 4
		if uuid, ok := p.flash.read(span{to[pointerKeys] + keyUUID, uuidSize}); ok && to[pointerKeys] != 0 {
			p.noteKey(uuid)
		}
	}
	p.applyBootHeader(boot)
	p.checkDeviceData()
}

func (p *tocParser) readPointers() (to pointers, ok bool) {
	header, ok := p.read("the header", span{0, fs4Pointers + int64(len(to))*pointerSize})
	if !ok {
		return to, false
	}
	if !blank(header[fs4Filler:fs4Pointers]) {
		p.damaged(fs4Filler, "an unused word of the header is not blank")
	}
	for i := range to {
		at := fs4Pointers + i*pointerSize
		value, stored := header[at:at+4], dword(header, at+4)
		if allOf(value, erased) {
			continue
		}
		computed := bootCRC(0).add(value).sum()
		if stored == crcOf(value) { // some chips have the other kind
			computed = stored
		}
		ok = p.compare("HW_POINTERS", span{int64(at), pointerSize}, stored, computed) && ok
		to[i] = int64(dword(value, 0))
	}
	return to, ok
}

// locateITOC also finds an ITOC with a damaged signature, which mstflint mistakes for an encrypted one.
func (p *tocParser) locateITOC(first int64) (at int64, readable bool) {
	for _, candidate := range []int64{first, first + sectorSize} {
		switch head, _ := p.flash.read(span{candidate, magicSize}); {
		case hasMagic(head, 0, magicITOC):
			return candidate, true
		case resembles(head, magicITOC) && !readable:
			at, readable = candidate, true
		}
	}
	return at, readable
}

func (p *tocParser) plainBody(to pointers, itoc int64, boot bootHeader) {
	if p.image.Format == FS4 { // in FS5 it has no CRC
		p.bootBlock(to[pointerBoot])
	}
	if to[pointerHashes] != 0 {
		p.checkHashes(to[pointerHashes])
	}
	if !p.table("ITOC", itoc) {
		return
	}
	p.require(imageInfo, p.info != nil)
	if p.image.Format == FS4 {
		p.dropUnusableSignature()
	}
	found := p.checkProtection(p.exemptions(to))
	if found == byDigest {
		return
	}
	recordVerified := to[pointerBootRecord] == 0 || p.checkBootRecord(to[pointerBootRecord])
	if found == unprotected && !boot.signed {
		p.noteUnprotected()
		if p.image.Format == FS5 || !recordVerified {
			p.image.leaveUnchecked(Unprotected)
		}
	}
}

// encryptedBody reads the few parts that are not encrypted.
func (p *tocParser) encryptedBody(to pointers, boot bootHeader) {
	if !p.flash.has(span{to[pointerITOC], tocEntrySize}) {
		p.truncated("the table of contents", to[pointerITOC])
		return
	}
	var info []byte
	if to[pointerInfo] != 0 {
		info, _ = p.read("the IMAGE_INFO section", span{to[pointerInfo], infoSize})
	}
	if info == nil || word(info, infoFlags)&flagEncrypted == 0 && !boot.encrypted {
		if p.image.Intact() {
			p.damaged(to[pointerITOC], "the table of contents is missing, and the image is not marked as encrypted")
		}
		return
	}
	if second := to[pointerITOC] + sectorSize; p.isBlank(to[pointerITOC]) && (p.isBlank(second) || second == to[pointerInfo]) {
		p.damaged(to[pointerITOC], "the table of contents is blank, not encrypted")
	}
	p.readInfo(info)
	p.image.Security.Encrypted = true
	p.image.leaveUnchecked(EncryptedBody)
	if p.image.Security.Signed {
		p.image.leaveUnchecked(Signature)
	}
}

func (p *tocParser) isBlank(at int64) bool {
	head, _ := p.flash.read(span{at, tocEntrySize})
	return blank(head)
}

// checkHashes verifies the CRCs of the table that secure boot signs.
func (p *tocParser) checkHashes(at int64) {
	const headerSize, indexHeaderSize, indexEntrySize, tailSize = 12, 16, 8, 8
	head, ok := p.read("the HASHES_TABLE section", span{at, headerSize + indexHeaderSize})
	if !ok {
		return
	}
	if stored := uint32(word(head, headerSize-2)); stored != crcOf(head[:headerSize-crcSize]) {
		p.damaged(at, "the header of the HASHES_TABLE section fails its CRC")
		return
	}
	size := bootBlockSize(head)
	if p.image.Format == FS4 {
		hashes, hashSize := int64(28), int64(word(head, headerSize+4))
		if dword(head, headerSize) == 1 {
			hashes = 64
		}
		size = headerSize + indexHeaderSize + hashes*(indexEntrySize+hashSize) + tailSize
	}
	if table, ok := p.read("the HASHES_TABLE section", span{at, size}); ok {
		p.compare("HASHES_TABLE", span{at, size}, uint32(word(table, len(table)-2)), crcOf(table[:size-crcSize]))
	}
}

// bootRecordSizes are without the CRC, by hardware id, for the chips whose digest leaves it out.
var bootRecordSizes = map[uint16]int64{0x21c: 0x4d0, 0x21e: 0x2a0, 0x224: 0x2a0, 0x254: 0x660, 0x270: 0x660}

func (p *tocParser) exemptions(to pointers) (exempt digestExemptions) {
	exempt.cacheLineCRCs = to[pointerHashes] != 0
	if exempt.cacheLineCRCs && len(p.image.Hardware) > 0 {
		if size, known := bootRecordSizes[p.image.Hardware[0].ID]; known {
			exempt.bootRecordCRC = span{to[pointerBootRecord] + size, crcSize}
		}
	}
	return exempt
}

// checkBootRecord searches for the record's CRC, since the image does not give the record's
// length. A missing CRC is damage only for the chips whose real images show where it is.
func (p *tocParser) checkBootRecord(at int64) bool {
	const maxSize, spectrum2, spectrum3, spectrumSize = 0x800, 0x24e, 0x250, 0x400
	record, ok := p.flash.read(span{at, maxSize})
	if ok && slices.ContainsFunc(p.image.Hardware, func(h Hardware) bool { return h.ID == spectrum2 || h.ID == spectrum3 }) {
		const covered = spectrumSize - crcSize
		return p.compare("boot record", span{at, spectrumSize}, dword(record, covered), bootCRC(0).add(record[:covered]).sum())
	}
	var crc bootCRC
	for end := 0; end < len(record); end += 4 {
		if stored := dword(record, end); stored != 0 && stored == crc.sum() {
			return p.compare("boot record", span{at, int64(end) + crcSize}, stored, crc.sum())
		}
		crc = crc.add(record[end : end+4])
	}
	return false
}
