package firmware

import (
	"fmt"
	"strings"
)

// A PSID names the board that firmware is built for, such as MT_1090120019.
// An image belongs on a card only if their PSIDs are equal.
type PSID string

const longestPSID = 16

// ParsePSID refuses what a board_id file may hold in place of a PSID: another
// vendor's model name, or the placeholder in a scrubbed copy. It asks for little
// more, since real PSIDs keep to no one shape.
func ParsePSID(s string) (PSID, error) {
	const shortest, digits = 8, "0123456789"
	if len(s) < shortest || len(s) > longestPSID || !strings.ContainsAny(s, digits) ||
		strings.Trim(s, digits+"ABCDEFGHIJKLMNOPQRSTUVWXYZ_-") != "" {
		return "", fmt.Errorf("%q is not a PSID", s)
	}
	return PSID(s), nil
}

// DiffersOnlyInMinor reports whether two PSIDs are of the split kind, and differ
// only in the two characters that some cards allow an update to change.
func (p PSID) DiffersOnlyInMinor(image PSID) bool {
	const length, minor, major = 13, 5, 7
	return p != image && len(p) == length && len(image) == length &&
		(p[:minor] == "MT_00" || p[:minor] == "NVD00") &&
		p[:minor] == image[:minor] && p[major:] == image[major:] &&
		!strings.ContainsRune("XYZ", rune(image[minor]))
}
