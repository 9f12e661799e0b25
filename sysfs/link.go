package sysfs

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/fact"
)

// A PCIeLink is the speed and width of a PCI Express link.
type PCIeLink struct {
	GTs   float64 `json:"speed_gts"`
	Width uint8   `json:"width"`
}

func (l PCIeLink) String() string { return fmt.Sprintf("%g GT/s x%d", l.GTs, l.Width) }

// DataGbps is what the link carries each way once its line code is paid for.
func (l PCIeLink) DataGbps() float64 {
	raw := l.GTs * float64(l.Width)
	switch {
	case l.GTs < 8:
		return raw * 8 / 10
	case l.GTs < 64:
		return raw * 128 / 130
	default:
		return raw
	}
}

// PCIeLink reads the link above a function, and the best that the function
// could do. Old kernels and virtual functions have neither.
func (f FS) PCIeLink(address PCIAddress) (current, capable fact.Of[PCIeLink]) {
	dir := f.functionDir(address)
	return readLink(dir, "current"), readLink(dir, "max")
}

func readLink(function node, which string) fact.Of[PCIeLink] {
	speed := read(function.at(which+"_link_speed"), parseLinkSpeed)
	width := read(function.at(which+"_link_width"), number[uint8])
	const widest = 32
	switch {
	case !speed.Known():
		return fact.Missing[PCIeLink](speed.Gap())
	case !width.Known():
		return fact.Missing[PCIeLink](width.Gap())
	case width.Or(0) == 0 || width.Or(0) > widest:
		return fact.Missing[PCIeLink](fact.Gap{Reason: fact.Failed, Detail: fmt.Sprintf("%s_link_width reads %d", which, width.Or(0))})
	}
	return fact.Known(PCIeLink{speed.Or(0), width.Or(0)})
}

// parseLinkSpeed reads "8.0 GT/s PCIe" and the older "8 GT/s".
func parseLinkSpeed(s string) (float64, error) {
	digits, _, _ := strings.Cut(s, " GT/s")
	speed, err := strconv.ParseFloat(digits, 64)
	if plausible := speed > 0 && speed <= 1024; err == nil && !plausible {
		err = strconv.ErrRange
	}
	return speed, err
}
