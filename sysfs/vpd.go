package sysfs

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"strings"

	"github.com/jaypipes/ghw/pkg/pci"

	"github.com/ibdoctor/ibdoctor/hw"
)

// VPD reads an adapter's vital product data. That needs root, and it is slow:
// the kernel polls the adapter for every four bytes.
func (f FS) VPD(address hw.PCIAddress) (hw.VPD, error) {
	n := f.functionDir(address).At("vpd")
	file, err := n.Open()
	if err != nil {
		return hw.VPD{}, err
	}
	defer file.Close()
	data, err := readOnlyRecords(file)
	if err != nil {
		return hw.VPD{}, fmt.Errorf("no VPD: %w", n.withPath(err))
	}
	return parseVPD(data)
}

func parseVPD(data []byte) (hw.VPD, error) {
	vpd, err := pci.ParseVPD(data)
	if err != nil {
		return hw.VPD{}, err
	}
	return hw.VPD{
		Name: vpd.Identifier, PartNumber: strings.TrimSpace(vpd.ReadOnly["PN"]), Serial: strings.TrimSpace(vpd.ReadOnly["SN"]),
		ManagesNVSwitch: bytes.Contains(data, []byte(hw.NVSwitchMark)),
	}, nil
}

// readOnlyRecords reads the name and the read-only fields, and so stops short
// of the kilobytes of padding behind them.
func readOnlyRecords(r io.Reader) ([]byte, error) {
	const nameTag, readOnlyTag = 0x82, 0x90
	var data []byte
	for _, tag := range []byte{nameTag, readOnlyTag} {
		var header [3]byte
		if _, err := io.ReadFull(r, header[:]); err != nil {
			return nil, err
		}
		if header[0] != tag {
			return nil, fmt.Errorf("record 0x%02x where 0x%02x belongs", header[0], tag)
		}
		body := make([]byte, binary.LittleEndian.Uint16(header[1:]))
		if _, err := io.ReadFull(r, body); err != nil {
			return nil, err
		}
		data = append(append(data, header[:]...), body...)
	}
	return data, nil
}
