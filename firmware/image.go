// Package firmware reads firmware images for Mellanox and NVIDIA adapters, and
// knows their chips and board ids.
//
// It reads the FS2 format, of ConnectX to ConnectX-3 Pro, and recognises the
// others by name. No size or address in a file is trusted.
package firmware

import (
	"fmt"
	"io"

	"github.com/ibdoctor/ibdoctor/ib"
)

// A Format is a layout of firmware files.
type Format string

// FS2 is the format of ConnectX, ConnectX-2, ConnectX-3 and ConnectX-3 Pro.
const FS2 Format = "FS2"

// An Image is what a firmware file holds. A field that the file lacks, or
// that lies in a damaged section, is zero.
type Image struct {
	Format      Format
	PSID        PSID
	Version     Version
	Date        string // of the build, as 2017-09-05
	DeviceID    uint16 // on the PCI bus
	PartNumber  string
	Description string
	NodeGUID    ib.GUID // a placeholder in a vendor's file, the card's own in a dump
	BlankGUIDs  bool    // undamaged, but cannot boot until GUIDs are set
	Sections    []Section
	Damage      []Damage
}

// Intact reports whether every check that the format allows has passed.
func (i *Image) Intact() bool { return len(i.Damage) == 0 }

// A Section is one checksummed part of an image.
type Section struct {
	Name         string
	Offset, Size int64
}

// Damage is one thing wrong with an image.
type Damage struct {
	Offset  int64
	Problem string
}

func (d Damage) String() string { return fmt.Sprintf("at 0x%x: %s", d.Offset, d.Problem) }

// An UnreadableError says what a file is, when it is no image that [Parse] reads.
type UnreadableError struct {
	What   string // such as "a zip archive"
	Remedy string
	// Firmware is true if the file is firmware, in a format that is not supported.
	Firmware bool
}

func (e *UnreadableError) Error() string { return "it is " + e.What + "; " + e.Remedy }

// Parse reads an image and verifies it. Damage is a fact about the image, not
// an error. The error is an [*UnreadableError], or comes from r.
func Parse(r io.ReaderAt, size int64) (*Image, error) {
	start, err := findFS2(r, size)
	if err != nil {
		return nil, err
	}
	return parseFS2(r, size, start)
}
