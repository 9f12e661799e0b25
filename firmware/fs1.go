package firmware

import (
	"io"
	"slices"
)

// A failsafe FS1 file starts with a sector that never changes. The next two each
// point to an image. A short file is such an image alone.

const (
	magicFS1      = "ZDZD"
	fs1MagicAt    = 0x24
	fs1HeaderSize = 0x28

	pointerSectorSize  = 0x108
	pointerSectorMagic = 0x08
	pointerSectorPSID  = 0xf0
)

// isFS1 tests the first boot block's CRC, since a short file has no magic pattern.
func isFS1(file *io.SectionReader, head []byte) bool {
	trial := parser{flash: flash{file: file}}
	_, bootable := trial.bootBlock(fs1HeaderSize)
	return bootable || hasMagic(head, fs1MagicAt, magicFS1)
}

func parseFS1(file *io.SectionReader, head []byte) *Image {
	p := chainParser{parser: parser{flash: flash{file: file}, image: Image{Format: FS1}}}
	var psid PSID
	if hasMagic(head, fs1MagicAt, magicFS1) {
		pointer := p.pointerSector(head)
		if pointer == nil {
			return p.finish()
		}
		p.flash.start = int64(dword(pointer, 0))
		field := pointer[pointerSectorPSID:][:maxPSIDLen]
		for four := range slices.Chunk(field, 4) {
			slices.Reverse(four)
		}
		psid = PSID(fixedString(field))
	}
	if header, ok := p.read("the image", span{0, fs1HeaderSize}); ok {
		p.follow(header)
	}
	switch {
	case p.image.PSID == "" && p.image.Intact():
		p.image.PSID = psid
	case psid != "" && p.image.Intact() && psid != p.image.PSID:
		p.damaged(0, "the pointer sector has PSID %s, but the image has %s", psid, p.image.PSID)
	}
	return p.finish()
}

// pointerSector returns the primary sector, or the secondary if a burn has invalidated the primary.
func (p *chainParser) pointerSector(head []byte) []byte {
	if _, ok := p.bootBlock(fs1HeaderSize); !ok {
		return nil
	}
	const sizePointer, sizeBase, maxLog2 = 0x16, 0x32, 24
	log2, ok := p.read("the sector size", span{sizeBase + int64(word(head, sizePointer)), 2})
	if !ok {
		return nil
	}
	for n := int64(1); n <= 2 && word(log2, 0) <= maxLog2; n++ {
		sector := span{n << word(log2, 0), pointerSectorSize}
		data, ok := p.read("a pointer sector", sector)
		if !ok {
			return nil
		}
		if !blank(data[pointerSectorMagic:][:len(magicFS1)]) {
			if _, ok := p.readWithCRC("Pointer Sector", sector); !ok {
				return nil
			}
			return data
		}
	}
	p.damaged(0, "neither pointer sector leads to an image")
	return nil
}
