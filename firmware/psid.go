package firmware

import (
	"fmt"
	"strings"
)

// A PSID names the board that firmware is built for, such as MT_1090120019.
// An image belongs on a card only if their PSIDs are equal.
type PSID string

const maxPSIDLen = 16

// ParsePSID rejects what a board_id file may hold in place of a PSID: another
// vendor's model name, or the placeholder in a scrubbed copy. It checks little
// else, since real PSIDs have no single format.
func ParsePSID(s string) (PSID, error) {
	const minLen, digits = 8, "0123456789"
	if len(s) < minLen || len(s) > maxPSIDLen || !strings.ContainsAny(s, digits) ||
		strings.Trim(s, digits+"ABCDEFGHIJKLMNOPQRSTUVWXYZ_-") != "" {
		return "", fmt.Errorf("%q is not a PSID", s)
	}
	return PSID(s), nil
}

// vendors are those for whose prefix there is public evidence.
var vendors = map[string]string{
	"MT_": "Mellanox/NVIDIA", "NVD": "NVIDIA", "SUN": "Sun", "ORC": "Oracle", "DEL": "Dell", "HP_": "HP", "HPE": "HPE",
	"IBM": "IBM", "LNV": "Lenovo", "SM_": "Supermicro", "CIS": "Cisco", "MSF": "Microsoft", "FB_": "Facebook",
	"AMA": "Amazon", "AP_": "Apple", "BAI": "Baidu", "CP_": "Check Point", "FOX": "Foxconn", "SGN": "Sugon",
}

const (
	vendorLength = 3
	usualLength  = 13
	// A split PSID has a minor part here.
	minorStart, minorEnd = 5, 7
)

// Vendor returns the seller of the board, or "" for an unknown prefix.
func (p PSID) Vendor() string { return vendors[string(p[:min(len(p), vendorLength)])] }

// Differences names the fields in which two PSIDs differ.
func (p PSID) Differences(other PSID) (fields []string) {
	type field struct {
		name     string
		from, to int
	}
	layout := []field{{"vendor", 0, vendorLength}, {"board number", vendorLength, maxPSIDLen}}
	switch {
	case p.DiffersOnlyInMinor(other):
		return []string{"minor part"}
	case p.structured() && other.structured():
		layout = []field{layout[0], {"board type", vendorLength, 6}, {"board version", 6, 9}, {"parameter set", 9, usualLength}}
	}
	for _, f := range layout {
		if p[min(len(p), f.from):min(len(p), f.to)] != other[min(len(other), f.from):min(len(other), f.to)] {
			fields = append(fields, f.name)
		}
	}
	return fields
}

// structured is false from about ConnectX-5 on, where a serial number follows the vendor.
func (p PSID) structured() bool {
	return len(p) == usualLength && !p.split() && !strings.HasPrefix(string(p[vendorLength:]), "00000")
}

func (p PSID) split() bool {
	return len(p) == usualLength && (p[:minorStart] == "MT_00" || p[:minorStart] == "NVD00")
}

// DiffersOnlyInMinor reports whether two PSIDs are of the split kind, and differ
// only in the two characters that some cards allow an update to change.
func (p PSID) DiffersOnlyInMinor(image PSID) bool {
	return p != image && p.split() && image.split() &&
		p[:minorStart] == image[:minorStart] && p[minorEnd:] == image[minorEnd:] &&
		!strings.ContainsRune("XYZ", rune(image[minorStart]))
}
