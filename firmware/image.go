// Package firmware reads and verifies firmware for Mellanox and NVIDIA adapters,
// and identifies their chips and PSIDs.
//
// [Parse] reads one image, and [Scan] finds the images in any file that a vendor
// ships. Both detect formats by content, and trust no size or address in a file.
package firmware

import (
	"fmt"
	"io"
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
)

// A Format is a layout of firmware files.
type Format string

// The formats of images.
const (
	FS1 Format = "FS1" // InfiniHost
	FS2 Format = "FS2" // ConnectX to ConnectX-3 Pro
	FS3 Format = "FS3" // Connect-IB and ConnectX-4
	FS4 Format = "FS4" // ConnectX-5 to ConnectX-7
	FS5 Format = "FS5" // ConnectX-8 onward
)

// An Image is the firmware for one board. A field that the image lacks, or that
// lies in a damaged section, is zero.
type Image struct {
	Format      Format
	PSID        PSID
	Version     Version
	Date        string     // of the build, as 2017-09-05
	DeviceID    uint16     // on the PCI bus
	Hardware    []Hardware // the chips that it runs on; the oldest images list none
	Revision    uint8      // of the chip, in the header of FS1 and FS2
	PartNumber  string
	Description string
	Security    Security

	// These distinguish a vendor's file from one that was read from an adapter.
	NodeGUID     ib.GUID // zero in a vendor's file
	BlankGUIDs   bool    // undamaged, but cannot boot until GUIDs are set
	OriginalPSID PSID    // the factory PSID, if it differs from PSID
	Reduced      bool    // without device data, as in an archive
	Striped      bool    // interleaved with the flash's other slot
	Start        int64   // in the file; not zero in a dump whose image is in the second slot

	Sections  []Section // those whose checksum was compared
	Damage    []Damage
	Unchecked []Unchecked
}

// Intact reports whether every check that could be made has passed. What could
// not be checked is in Unchecked.
func (i *Image) Intact() bool { return len(i.Damage) == 0 }

// A Section is one checksummed part of an image.
type Section struct {
	Name         string
	Offset, Size int64
}

// Damage is one thing wrong with a file.
type Damage struct {
	Offset  int64
	Problem string
}

func (d Damage) String() string { return fmt.Sprintf("at 0x%x: %s", d.Offset, d.Problem) }

// Unchecked is a part of an image that cannot be verified.
type Unchecked string

// What can stay unchecked.
const (
	Signature     Unchecked = "signature"      // only the adapter has the keys
	EncryptedBody Unchecked = "encrypted-body" // the checksums are encrypted with it
	Unprotected   Unchecked = "unprotected"    // the bytes that the missing digest or signature should cover
)

func (i *Image) leaveUnchecked(part Unchecked) {
	if !slices.Contains(i.Unchecked, part) {
		i.Unchecked = append(i.Unchecked, part)
	}
}

// An UnreadableError says what a file is, if it is not firmware that this package can read.
type UnreadableError struct {
	What   string // such as "a web page, not firmware"
	Remedy string
	// Firmware is true if the file may still be adapter firmware.
	Firmware bool
}

func (e *UnreadableError) Error() string { return "it is " + e.What + "; " + e.Remedy }

// Parse reads and verifies an image, either a vendor's file or a dump of a flash
// chip. Damage is reported in the Image, not as an error. The error is an
// [*UnreadableError], or comes from r.
func Parse(r io.ReaderAt, size int64) (*Image, error) {
	file := &stickyErrReader{r: r}
	image, err := parseImage(io.NewSectionReader(file, 0, size))
	if file.err != nil {
		return nil, file.err
	}
	return image, err
}

// IsPlaceholderGUID reports whether a GUID is one of the defaults in an image
// that was never on a card.
func IsPlaceholderGUID(guid ib.GUID) bool {
	const builderDefault = 0x0002c9000100d050
	return guid == 0 || guid == ^ib.GUID(0) || guid == builderDefault
}

func cardGUID(field []byte) ib.GUID {
	if guid := ib.GUID(bigEndian.Uint64(field)); !IsPlaceholderGUID(guid) {
		return guid
	}
	return 0
}
