package firmware

// FS5 adds to FS4 a header, in little-endian, for the chip's security processor.
// A signed update has another such header at the end of the file.
const (
	magicBootHeader     = "NVDA"
	bootHeaderSize      = 0x2000
	bootHeaderSignature = 0x1900
	bootSignatureSize   = 384
	bootHeaderFlags     = 0x1efc
)

type bootHeader struct{ present, signed, encrypted, debug bool }

func (p *tocParser) readBootHeader(at int64) bootHeader {
	data, ok := p.read("the boot component header", span{at, bootHeaderSize})
	if !ok || !hasMagic(data, 0, magicBootHeader) {
		return bootHeader{}
	}
	signature := data[bootHeaderSignature:][:bootSignatureSize]
	flags := littleEndian.Uint32(data[bootHeaderFlags:])
	return bootHeader{
		present: true, encrypted: flags&(1<<31) != 0, debug: flags&(1<<30) != 0,
		signed: fillerIn(signature) < len(signature),
	}
}

// applyBootHeader gives the header priority over IMAGE_INFO.
func (p *tocParser) applyBootHeader(boot bootHeader) {
	const preProduction, secureDevelopment = 1, 2
	if boot.present {
		p.image.Security.Debug = boot.debug
	}
	if boot.signed {
		p.image.leaveUnchecked(Signature)
		if sku := p.info[infoSKU]; sku == preProduction || sku == secureDevelopment {
			p.image.Security.DevelopmentKey = true
		}
	}
}

// withoutUpdateSignature returns the length that the file would have on a flash.
func (p *tocParser) withoutUpdateSignature() int64 {
	size := p.flash.size()
	if p.image.Format == FS5 && size >= bootHeaderSize && hasMagic(headAt(p.flash.file, size-bootHeaderSize), 0, magicBootHeader) {
		size -= bootHeaderSize
	}
	return size
}
