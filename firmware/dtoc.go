package firmware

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
