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

// Express is what a function shows of PCI Express.
type Express struct {
	Link     fact.Of[PCIeLink] `json:"link,omitzero"`      // above an adapter, and below a root port
	BestLink fact.Of[PCIeLink] `json:"best_link,omitzero"` // that this end could do
	Config   fact.Of[Config]   `json:"config,omitzero"`
	Errors   fact.Of[AER]      `json:"errors,omitzero"`
}

// Express reads a function's link and its errors. A virtual function has no link.
func (f FS) Express(address PCIAddress) Express {
	dir := f.functionDir(address)
	config, err := readConfig(dir)
	express := Express{Link: readLink(dir, "current"), BestLink: readLink(dir, "max"), Errors: fact.From(readAER(dir))}
	if express.Link.Lacks(fact.Absent) && config.link.Width != 0 && config.bestLink.Width != 0 {
		express.Link, express.BestLink = fact.Known(config.link), fact.Known(config.bestLink)
	}
	express.Config = fact.From(config.Config, err)
	return express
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
