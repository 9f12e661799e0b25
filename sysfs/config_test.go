package sysfs

import (
	"bytes"
	"testing"
)

// FuzzConfigSpace shows that the walk of any list of capabilities ends, and within the space.
func FuzzConfigSpace(f *testing.F) {
	circular := make([]byte, 0x110)
	circular[0x41], circular[0x103] = 0x40, 0x10
	f.Add(circular, uint8(0x40))
	f.Fuzz(func(t *testing.T, data []byte, first uint8) {
		space := configSpace{bytes.NewReader(data)}
		express, acs := space.find(int(first)), space.findExtended(capabilityACS)
		if max(express, acs) > len(data) {
			t.Errorf("found capabilities at %#x and %#x of %d bytes", express, acs, len(data))
		}
		if link := space.pcie(express).link; (link.GTs == 0) != (link.Width == 0) {
			t.Errorf("half a link: %v", link)
		}
	})
}
