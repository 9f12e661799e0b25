package sysfs

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
)

// PCIe reads a function's link and its errors. A VF has no link.
func (f FS) PCIe(address hw.PCIAddress) hw.PCIe {
	dir := f.functionDir(address)
	config, err := readConfig(dir)
	pcie := hw.PCIe{Link: readLink(dir, "current"), MaxLink: readLink(dir, "max"), Errors: fact.From(readAER(dir))}
	if pcie.Link.Lacks(fact.Absent) && config.link.Width != 0 && config.maxLink.Width != 0 {
		pcie.Link, pcie.MaxLink = fact.Known(config.link), fact.Known(config.maxLink)
	}
	pcie.Config = fact.From(config.Config, err)
	return pcie
}

func readLink(function Path, which string) fact.Of[hw.PCIeLink] {
	speed := read(function.At(which+"_link_speed"), parseLinkSpeed)
	width := read(function.At(which+"_link_width"), number[uint8])
	const maxWidth = 32
	switch {
	case !speed.Known():
		return fact.Missing[hw.PCIeLink](speed.Gap())
	case !width.Known():
		return fact.Missing[hw.PCIeLink](width.Gap())
	case width.Or(0) == 0 || width.Or(0) > maxWidth:
		return fact.Missing[hw.PCIeLink](fact.Gap{Reason: fact.Failed, Detail: fmt.Sprintf("%s_link_width reads %d", which, width.Or(0))})
	}
	return fact.Known(hw.PCIeLink{GTs: speed.Or(0), Width: width.Or(0)})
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
