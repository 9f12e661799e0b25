package sysfs

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"

	"github.com/ibdoctor/ibdoctor/hw"
)

// Offsets and bits in configuration space (include/uapi/linux/pci_regs.h).
const (
	configHeaderSize = 64 // all that a user other than root may read
	capabilityList   = 0x34
	extendedList     = 0x100

	capabilityExpress = 0x10
	expressDevCap     = 0x04
	expressDevCtl     = 0x08
	expressLinkCap    = 0x0c
	expressLinkCtl    = 0x10 // with the status in its upper half

	capabilityACS = 0x0d
	acsControl    = 0x04 // in the upper half
	acsRedirects  = 0x0004 | 0x0008
)

// registers adds the links, for kernels that have no files for them.
type registers struct {
	hw.Config
	link, maxLink hw.PCIeLink
}

// readConfig reads only the words that it needs: each is a slow cycle on the bus.
func readConfig(function Path) (registers, error) {
	n := function.At("config")
	file, err := n.Open()
	if err != nil {
		return registers{}, err
	}
	defer file.Close()
	header := make([]byte, configHeaderSize)
	if _, err := io.ReadFull(file, header); err != nil {
		return registers{}, fmt.Errorf("%s: %w", n.path, err)
	}
	// A VF's ids are all ones too, so look at the whole header.
	if bytes.Count(header, []byte{0xff}) == len(header) {
		return registers{Config: hw.Config{Gone: true}}, nil
	}

	space := configSpace{file}
	if _, ok := space.word(configHeaderSize); !ok {
		return registers{}, fmt.Errorf("only root may read the configuration space beyond its header: %w", fs.ErrPermission)
	}
	var config registers
	if at := space.find(int(header[capabilityList])); at != 0 {
		config = space.pcie(at)
	}
	if at := space.findExtended(capabilityACS); at != 0 {
		control, _ := space.word(at + acsControl)
		config.Redirects = new(control>>16&acsRedirects != 0)
	}
	return config, nil
}

type configSpace struct{ io.ReaderAt }

func (s configSpace) word(offset int) (uint32, bool) {
	var data [4]byte
	n, _ := s.ReadAt(data[:], int64(offset))
	return binary.LittleEndian.Uint32(data[:]), n == len(data)
}

// maxCapabilities ends a list that loops.
const maxCapabilities = 64

// find returns where the PCI Express capability is, or zero.
func (s configSpace) find(at int) int {
	for range maxCapabilities {
		header, ok := s.word(at &^ 3)
		if !ok || at < configHeaderSize {
			break
		}
		if header&0xff == capabilityExpress {
			return at &^ 3
		}
		at = int(header >> 8 & 0xff)
	}
	return 0
}

func (s configSpace) findExtended(id uint32) int {
	at := extendedList
	for range maxCapabilities {
		header, ok := s.word(at)
		if !ok || at < extendedList {
			break
		}
		if header&0xffff == id {
			return at
		}
		at = int(header>>20) &^ 3
	}
	return 0
}

func (s configSpace) pcie(at int) registers {
	capabilities, _ := s.word(at + expressDevCap)
	control, _ := s.word(at + expressDevCtl)
	linkCapabilities, _ := s.word(at + expressLinkCap)
	linkControl, _ := s.word(at + expressLinkCtl)
	return registers{
		Config: hw.Config{
			PayloadCapable: 128 << (capabilities & 7),
			MaxPayload:     128 << (control >> 5 & 7),
			MaxReadRequest: 128 << (control >> 12 & 7),
		},
		link:    decodeLink(linkControl >> 16),
		maxLink: decodeLink(linkCapabilities),
	}
}

// decodeLink returns zero for a link that is down, or faster than any known.
func decodeLink(register uint32) hw.PCIeLink {
	speeds := [16]float64{1: 2.5, 2: 5, 3: 8, 4: 16, 5: 32, 6: 64}
	link := hw.PCIeLink{GTs: speeds[register&0xf], Width: uint8(register >> 4 & 0x3f)}
	if link.GTs == 0 || link.Width == 0 {
		return hw.PCIeLink{}
	}
	return link
}
