package firmware

import (
	"hash/crc32"
	"io"
	"maps"
	"slices"
)

// A PLDM package (DMTF DSP0267, revision 1.0) is little-endian. Its header lists
// devices and components, and the components follow unpacked.

const magicPLDM = "\xf0\x18\x87\x8c\xcb\x7d\x49\x43\x98\x00\xa0\x2f\x05\x9a\xca\x02"

func (c *cursor) little16() int { return int(littleEndian.Uint16(c.take(2))) }

func (c *cursor) little32() int64 { return int64(littleEndian.Uint32(c.take(4))) }

// pldmString reads a type, a length and the text.
func (c *cursor) pldmString() string {
	c.take(1)
	return fixedString(c.take(c.byte()))
}

type pldmDevice struct {
	psid       PSID
	mellanox   bool
	components []byte // a bit for each
}

type pldmComponent struct {
	span
	version  Version
	firmware bool // as opposed to a BlueField's other software
}

func (s *scanner) readPLDM(file *io.SectionReader) (boards []Board, err error) {
	devices, components, err := readPLDMHeader(flash{file: file})
	if err != nil {
		return nil, err
	}
	listed := map[span]bool{}
	for _, device := range devices {
		for i, component := range components[:min(len(components), 8*len(device.components))] {
			if !device.mellanox || !component.firmware || device.components[i/8]>>(i%8)&1 == 0 {
				continue
			}
			board := Board{PSID: device.psid, Version: component.version}
			if len(boards) == maxBoards {
				return nil, overLimit("%d boards", maxBoards)
			}
			if board.PSID == "" || s.want(board.PSID) { // if the header has no PSID, only the image has it
				if err := s.countPieces([]span{component.span}); err != nil {
					return nil, err
				}
				board.Image, err = parseComponent(io.NewSectionReader(file, component.offset, component.size))
				if err != nil {
					return nil, err
				}
			}
			if board.PSID == "" {
				board.PSID = board.Image.PSID
			}
			boards = append(boards, board)
			listed[component.span] = true
		}
	}
	if len(boards) == 0 {
		return nil, &UnreadableError{What: "a PLDM package with no adapter firmware in it", Remedy: getTheImage}
	}
	if !slices.ContainsFunc(boards, func(b Board) bool { return b.Image != nil }) {
		return boards, s.checkComponents(file, slices.SortedFunc(maps.Keys(listed), bySpan))
	}
	return boards, nil
}

// checkComponents is for a package that is only listed. Unlike an MFA's, its own CRC covers just the header.
func (s *scanner) checkComponents(file *io.SectionReader, components []span) error {
	for _, component := range components {
		if err := s.countPieces([]span{component}); err != nil {
			return err
		}
		image, err := parseComponent(io.NewSectionReader(file, component.offset, component.size))
		if err != nil {
			return err
		}
		if !image.Intact() {
			return damageAt(component.offset+image.Damage[0].Offset, "%s", image.Damage[0].Problem)
		}
	}
	return nil
}

func readPLDMHeader(f flash) (devices []pldmDevice, components []pldmComponent, err error) {
	const sizeAt, bitmapLengthAt = 17, 32
	var header []byte
	size, ok := f.read(span{sizeAt, 2})
	if ok {
		header, ok = f.read(span{0, max(int64(littleEndian.Uint16(size)), bitmapLengthAt+crcSize)})
	}
	if !ok {
		return nil, nil, damageAt(f.size(), "the package is truncated in its header")
	}
	covered := header[:len(header)-crcSize]
	if stored, computed := littleEndian.Uint32(header[len(covered):]), crc32.ChecksumIEEE(covered); stored != computed {
		at := int64(len(covered))
		return nil, nil, damageAt(at, "the package's header has CRC 0x%08x, but the computed CRC is 0x%08x", stored, computed)
	}

	c := &cursor{rest: covered[bitmapLengthAt:]}
	bitmapSize := (c.little16() + 7) / 8
	c.pldmString()
	for n := c.byte(); n > 0 && !c.overrun; n-- {
		record := &cursor{rest: c.take(max(c.little16()-2, 0))}
		devices = append(devices, readPLDMDevice(record, bitmapSize))
		c.overrun = c.overrun || record.overrun
	}
	for n := c.little16(); n > 0 && !c.overrun; n-- {
		component := readPLDMComponent(c)
		if !f.has(component.span) {
			return nil, nil, damageAt(f.size(), "the package is truncated: it has %d bytes, and needs %d", f.size(), component.end())
		}
		components = append(components, component)
	}
	if c.overrun {
		return nil, nil, damageAt(0, "a record in the package's header runs past its end")
	}
	return devices, components, nil
}

func readPLDMDevice(c *cursor, bitmapSize int) (device pldmDevice) {
	const pciVendor, vendorDefined = 0x0000, 0xffff
	descriptors := c.byte()
	c.take(4 + 1) // options, and the type of the version's text
	versionSize := c.byte()
	c.take(2) // the size of data for the device
	device.components = c.take(bitmapSize)
	c.take(versionSize)
	for ; descriptors > 0 && !c.overrun; descriptors-- {
		kind := c.little16()
		switch value := (&cursor{rest: c.take(c.little16())}); {
		case kind == pciVendor && value.little16() == PCIVendor:
			device.mellanox = true
		case kind == vendorDefined && value.pldmString() == "PSID":
			device.psid, device.mellanox = PSID(fixedString(value.rest[:min(len(value.rest), maxPSIDLen)])), true
		}
	}
	return device
}

func readPLDMComponent(c *cursor) (component pldmComponent) {
	const adapter, blueFieldAdapter = 0x0001, 0x3001
	c.take(2) // classification
	id := c.little16()
	c.take(4 + 2 + 2) // comparison stamp, options and activation
	component.firmware = id == adapter || id == blueFieldAdapter
	component.offset, component.size = c.little32(), c.little32()
	component.version, _ = ParseVersion(c.pldmString()) // it is free text
	return component
}
