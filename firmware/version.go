package firmware

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// A Version is a firmware release. The zero Version is unknown.
type Version struct{ Major, Minor, Subminor uint16 }

// ParseVersion reads three numbers, however they are padded: 2.6.000 is 2.6.0.
func ParseVersion(s string) (Version, error) {
	var numbers []uint16
	for part := range strings.SplitSeq(s, ".") {
		n, err := strconv.ParseUint(part, 10, 16)
		if err != nil {
			numbers = nil
			break
		}
		numbers = append(numbers, uint16(n))
	}
	if len(numbers) != 3 {
		return Version{}, fmt.Errorf("%q is not a firmware version", s)
	}
	return Version{numbers[0], numbers[1], numbers[2]}, nil
}

// Compare orders two versions of one chip's firmware by their numbers.
func (v Version) Compare(other Version) int {
	return cmp.Or(cmp.Compare(v.Major, other.Major), cmp.Compare(v.Minor, other.Minor), cmp.Compare(v.Subminor, other.Subminor))
}

func (v Version) String() string { return fmt.Sprintf("%d.%d.%d", v.Major, v.Minor, v.Subminor) }
