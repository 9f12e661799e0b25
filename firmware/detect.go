package firmware

import (
	"fmt"
	"io"
)

const (
	magicFS2or3 = "MTFW\x8c\xdf\xd0\x00\xde\xad\x92\x70\x41\x54\xbe\xef"
	magicFS4or5 = "MTFW\xab\xcd\xef\x00\xfa\xde\x12\x34\x56\x78\xde\xad"
	magicSize   = 16

	// A flash dump starts at 0, or at one of the powers of two between these.
	minSlotOffset = 0x10000
	maxSlotOffset = 0x2000000
)

// parseImage finds the image in a vendor's file or in a dump, or says what else the file is.
func parseImage(file *io.SectionReader) (*Image, error) {
	first := headAt(file, 0)
	if format := containerOf(first); format != "" {
		return nil, &UnreadableError{What: fmt.Sprintf("an archive (%s), not one image", format), Remedy: "unpack it", Firmware: true}
	}
	if other := identifyNonFirmware(first); other != nil {
		return nil, other
	}
	var starts []int64
	for start := int64(0); start < file.Size() && start <= maxSlotOffset; start = max(2*start, minSlotOffset) {
		if head := headAt(file, start); hasMagic(head, 0, magicFS2or3) || hasMagic(head, 0, magicFS4or5) {
			starts = append(starts, start)
		}
	}
	switch {
	case len(starts) > 0:
		head := headAt(file, starts[0])
		image, err := parseAs(formatOf(head, hasMagic(head, 0, magicFS4or5)), flash{file: file, start: starts[0]}, false)
		if err != nil {
			return nil, err
		}
		image.Start = starts[0]
		if len(starts) > 1 && (image.Format == FS4 || image.Format == FS5) {
			image.Damage = append(image.Damage, Damage{starts[1], "a second image starts here, as after an interrupted burn"})
		}
		return image, nil
	case resembles(first, magicFS2or3), resembles(first, magicFS4or5):
		format := formatOf(first, resembles(first, magicFS4or5))
		return &Image{Format: format, Damage: []Damage{{0, "the magic pattern is damaged or truncated"}}}, nil
	case isFS1(file, first):
		return parseFS1(file, first), nil
	}
	return nil, noImageError(first)
}

// parseComponent reads an image from an archive that may have erased its magic.
func parseComponent(file *io.SectionReader) (*Image, error) {
	head := headAt(file, 0)
	switch {
	case hasMagic(head, 0, magicFS4or5), withoutMagic(head) == FS4, withoutMagic(head) == FS5:
		return parseAs(formatOf(head, true), flash{file: file}, true)
	case hasMagic(head, 0, magicFS2or3), withoutMagic(head) == FS3:
		return parseAs(formatOf(head, false), flash{file: file}, true)
	}
	return &Image{Damage: []Damage{{0, "the component does not start like an image"}}}, nil
}

// withoutMagic returns the format of an image whose magic pattern is erased, or "".
func withoutMagic(head []byte) Format {
	switch {
	case len(head) < fs3HeaderSize || !allOf(head[:magicSize], erased):
		return ""
	case formatOf(head, false) == FS3:
		return FS3
	}
	return formatOf(head, true)
}

// formatOf distinguishes the formats that share a magic pattern. It returns "" for a format after FS5.
func formatOf(head []byte, hasPointers bool) Format {
	switch {
	case !hasPointers && hasMagic(head, fs3Format, "\x03"):
		return FS3
	case !hasPointers:
		return FS2
	case hasMagic(head, fs4Format, "\x01"), len(head) <= fs4Format:
		return FS4
	case hasMagic(head, fs4Format, "\x02"):
		return FS5
	}
	return ""
}

func parseAs(format Format, f flash, component bool) (*Image, error) {
	p := tocParser{parser: parser{flash: f, image: Image{Format: format}}, component: component}
	switch format {
	case FS2:
		return parseFS2(f.file, f.start), nil
	case FS3:
		p.parseFS3()
	case FS4, FS5:
		p.parseFS4or5()
	default:
		return nil, tooNew("an image of a format after FS5")
	}
	return p.result()
}
