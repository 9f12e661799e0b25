package firmware

// An FS3 image is a header, a boot block, and on a later sector the ITOC.

// Offsets in the header.
const (
	fs3BootRecord  = 0x10
	fs3Parameters  = 0x20
	fs3Format      = 0x24
	fs3SlotLog2    = 0x25
	fs3LayoutMajor = 0x26
	fs3HeaderCRC   = 0x34
	fs3HeaderSize  = 0x38
)

func (p *tocParser) parseFS3() {
	header, ok := p.read("the header", span{0, fs3HeaderSize})
	if !ok {
		return
	}
	p.checkSlotSize(uint16(header[fs3SlotLog2]))
	p.checkLayout(header[fs3LayoutMajor])
	bootEnd, _ := p.bootBlock(fs3HeaderSize)
	if !p.findITOC(bootEnd) {
		return
	}
	_, hasMfgInfo := p.find(mfgInfo)
	p.require(imageInfo, p.info != nil)
	p.require(mfgInfo, hasMfgInfo || p.component)
	p.dropUnusableSignature()

	found := p.checkProtection(digestExemptions{})
	if found != byDigest {
		p.checkFS3Header(header)
	}
	if found == unprotected {
		p.noteUnprotected()
	}
}

func (p *tocParser) findITOC(from int64) bool {
	for at := (from + sectorSize - 1) &^ (sectorSize - 1); at <= maxSlotOffset; at += sectorSize {
		head, ok := p.flash.read(span{at, magicSize})
		if !ok {
			break
		}
		if hasMagic(head, 0, magicITOC) {
			return p.table("ITOC", at)
		}
	}
	if p.image.Intact() {
		p.damaged(from, "there is no table of contents: it is damaged, or the file is truncated")
	}
	return false
}

// checkFS3Header checks a CRC that mstflint skips. Early image builders computed it
// wrongly, by treating each byte of the boot record as a dword.
func (p *tocParser) checkFS3Header(header []byte) {
	stored, start := dword(header, fs3HeaderCRC), newImageCRC.add([]byte(magicFS2or3))
	early := start
	for _, b := range header[fs3BootRecord:fs3Parameters] {
		early = early.add([]byte{0, 0, 0, b})
	}
	if stored != 0 && stored != early.add(header[fs3Parameters:fs3HeaderCRC]).sum() {
		p.compare("PREBOOT", span{0, fs3HeaderSize}, stored, start.add(header[fs3BootRecord:fs3HeaderCRC]).sum())
	}
}
