package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/ib"
)

// A reading is one value of a host, and where in like hosts to look for its equal.
type reading struct {
	place   place
	parts   []part
	address string // of the card, for the commands of a fix
	value   string
	worth   float64 // if more is better
}

// A part is a card or a port that a reading is of.
type part struct {
	name  string
	worth int // if the reading is of several
}

func only(name string) []part { return []part{{name: name}} }

// subjects names the parts that make a reading worse than another of its place, or better.
func (r reading) subjects(other reading) (names []string) {
	for i, p := range r.parts {
		if len(r.parts) == 1 || cmp.Compare(p.worth, other.parts[i].worth) == cmp.Compare(r.worth, other.worth) {
			names = append(names, p.name)
		}
	}
	return names
}

type place struct {
	slot  int
	port  uint8
	psid  string
	layer ib.LinkLayer
}

func readPSIDs(c *cohort) (readings []reading) {
	for i, card := range c.Cards {
		if _, err := firmware.ParsePSID(card.PSID); err == nil {
			readings = append(readings, reading{place: place{slot: c.slots[i]}, parts: only(card.name()), address: string(card.PCI), value: card.PSID})
		}
	}
	return readings
}

func readFirmware(c *cohort) (readings []reading) {
	for _, card := range slices.Concat(c.Cards, c.Idle) {
		_, psidErr := firmware.ParsePSID(card.PSID)
		if v, err := firmware.ParseVersion(card.Firmware); err == nil && psidErr == nil && v != (firmware.Version{}) {
			recency := float64(uint64(v.Major)<<32 | uint64(v.Minor)<<16 | uint64(v.Subminor))
			readings = append(readings, reading{place: place{psid: card.PSID}, parts: only(card.name()), value: v.String(), worth: recency})
		}
	}
	return readings
}

// board takes a card that shows no PSID for the usual one in its slot.
func (c *cohort) board(i int) string { return cmp.Or(c.Cards[i].PSID, c.usual[c.slots[i]].PSID) }

// showsLess reports whether a comparison lacks a value of these hosts that it has of their kind.
func (c *cohort) showsLess() bool {
	for i, own := range c.Cards {
		usual := c.usual[c.slots[i]]
		noRate := func(p port) bool { return p.isActive() && p.RateGbps <= 0 }
		if own.PSID == "" && usual.PSID != "" || own.Firmware == "" && usual.Firmware != "" || own.PCIe.Width == 0 && usual.PCIe.Width > 0 ||
			slices.ContainsFunc(own.Ports, noRate) {
			return true
		}
	}
	return false
}

// readPCIe and readRates go by PSID too: boards with one chip differ in both.
func readPCIe(c *cohort) (readings []reading) {
	for i, card := range c.Cards {
		if card.PCIe.Width > 0 {
			readings = append(readings, reading{
				place: place{slot: c.slots[i], psid: c.board(i)}, parts: only(card.name()), value: card.PCIe.String(), worth: card.PCIe.DataGbps(),
			})
		}
	}
	return readings
}

func readRates(c *cohort) []reading {
	return c.readPorts(func(p port) (string, float64) {
		if p.RateGbps <= 0 {
			return "", 0
		}
		return fmt.Sprintf("%g Gb/s", p.RateGbps), p.RateGbps
	})
}

// readManagers compares port with port, since each rail may be a subnet of its own.
func readManagers(name func(port) string) func(*cohort) []reading {
	return func(c *cohort) []reading {
		readings := c.readPorts(func(p port) (string, float64) {
			if p.LinkLayer != ib.InfiniBand {
				return "", 0
			}
			return name(p), 0
		})
		for i := range readings {
			readings[i].place.psid = ""
		}
		return readings
	}
}

func managerGUID(p port) string {
	if p.SMGUID == 0 {
		return ""
	}
	return "the master " + p.SMGUID.String()
}

// managerLID is all that a report made without root has.
func managerLID(p port) string {
	if !p.SMLID.Assigned() {
		return ""
	}
	return "the master at LID " + strconv.Itoa(int(p.SMLID))
}

// readPorts leaves out those with an empty value.
func (c *cohort) readPorts(read func(port) (value string, worth float64)) (readings []reading) {
	for i, card := range c.Cards {
		for _, p := range card.Ports {
			if value, worth := read(p); value != "" {
				at := place{c.slots[i], p.Number, c.board(i), p.LinkLayer}
				readings = append(readings, reading{place: at, parts: only(card.portName(p)), value: value, worth: worth})
			}
		}
	}
	return readings
}
