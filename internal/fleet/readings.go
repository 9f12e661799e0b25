package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// A reading is one value of a host, and the place where similar hosts have the corresponding value.
type reading struct {
	place   place
	parts   []part
	address string // of the HCA, for the commands of a fix
	value   string
	score   float64 // higher is better
}

// A part is an HCA or a port that a reading describes.
type part struct {
	name  string
	score int // if the reading has several parts
}

func only(name string) []part { return []part{{name: name}} }

// subjects names the parts that make a reading worse, or better, than another from the same place.
func (r reading) subjects(other reading) (names []string) {
	for i, p := range r.parts {
		if len(r.parts) == 1 || cmp.Compare(p.score, other.parts[i].score) == cmp.Compare(r.score, other.score) {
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
	for i, hca := range c.HCAs {
		if _, err := firmware.ParsePSID(hca.PSID); err == nil {
			at := place{slot: c.slots[i]}
			readings = append(readings, reading{place: at, parts: only(hca.name()), address: string(hca.PCI), value: hca.PSID})
		}
	}
	return readings
}

func readFirmware(c *cohort) (readings []reading) {
	for _, hca := range slices.Concat(c.HCAs, c.Idle) {
		_, psidErr := firmware.ParsePSID(hca.PSID)
		if v, err := firmware.ParseVersion(hca.Firmware); err == nil && psidErr == nil && v != (firmware.Version{}) {
			recency := float64(uint64(v.Major)<<32 | uint64(v.Minor)<<16 | uint64(v.Subminor))
			readings = append(readings, reading{place: place{psid: hca.PSID}, parts: only(hca.name()), value: v.String(), score: recency})
		}
	}
	return readings
}

// psid assumes the usual PSID of the slot for an HCA that shows none.
func (c *cohort) psid(i int) string { return cmp.Or(c.HCAs[i].PSID, c.usual[c.slots[i]].PSID) }

// isIncomplete reports whether these hosts lack a value that their kind has.
func (c *cohort) isIncomplete() bool {
	for i, own := range c.HCAs {
		usual := c.usual[c.slots[i]]
		noRate := func(p port) bool { return p.isActive() && p.RateGbps <= 0 }
		if own.PSID == "" && usual.PSID != "" || own.Firmware == "" && usual.Firmware != "" ||
			own.PCIe.Width == 0 && usual.PCIe.Width > 0 || slices.ContainsFunc(own.Ports, noRate) {
			return true
		}
	}
	return false
}

// readPCIe and readRates compare only equal PSIDs, since boards with the same chip differ in both values.
func readPCIe(c *cohort) (readings []reading) {
	for i, hca := range c.HCAs {
		if hca.PCIe.Width > 0 {
			at := place{slot: c.slots[i], psid: c.psid(i)}
			readings = append(readings, reading{place: at, parts: only(hca.name()), value: hca.PCIe.String(), score: hca.PCIe.DataGbps()})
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

// readSMs compares each port with the same port of other hosts, since each rail may be its own subnet.
func readSMs(name func(port) string) func(*cohort) []reading {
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

func smGUID(p port) string {
	if p.SMGUID == 0 {
		return ""
	}
	return "master SM " + p.SMGUID.String()
}

// smLID is for reports made without root, which have no SM GUID.
func smLID(p port) string {
	if !p.SMLID.Assigned() {
		return ""
	}
	return "master SM at LID " + strconv.Itoa(int(p.SMLID))
}

// readPorts leaves out ports with an empty value.
func (c *cohort) readPorts(read func(port) (value string, score float64)) (readings []reading) {
	for i, hca := range c.HCAs {
		for _, p := range hca.Ports {
			if value, score := read(p); value != "" {
				at := place{c.slots[i], p.Number, c.psid(i), p.LinkLayer}
				readings = append(readings, reading{place: at, parts: only(hca.portName(p)), value: value, score: score})
			}
		}
	}
	return readings
}

// readActivePorts compares only hosts with the same number of ports, which excludes those that have lost
// an HCA or its driver. A port that is neither Active nor Down is left to the host's own rules.
func readActivePorts(c *cohort) []reading {
	const down, asEthernet, asInfiniBand = 0, 1, 2
	var active, ethernet int
	var ports []part
	for _, hca := range c.HCAs {
		for _, p := range hca.Ports {
			switch {
			case p.isActive() && p.LinkLayer == ib.Ethernet:
				active++
				ethernet++
				ports = append(ports, part{hca.portName(p), asEthernet})
			case p.isActive():
				active++
				ports = append(ports, part{hca.portName(p), asInfiniBand})
			case p.isDown():
				ports = append(ports, part{hca.portName(p), down})
			default:
				return nil
			}
		}
	}
	r := reading{place: place{slot: len(ports)}, parts: ports, value: words.Count(active, "active port"), score: float64(active)}
	if ethernet > 0 { // an Ethernet port that should be InfiniBand is no more use than a down port
		r.value = fmt.Sprintf("%s (%d Ethernet)", r.value, ethernet)
		r.score -= float64(ethernet) / float64(active+1)
	}
	return []reading{r}
}
