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
	width := read(function.At(which+"_link_width"), hw.ParseNumber[uint8])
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

func readAER(function Path) (hw.AER, error) {
	var aer hw.AER
	for i, counts := range []*hw.ErrorCounts{&aer.Correctable, &aer.NonFatal, &aer.Fatal} {
		text, err := function.At("aer_dev_" + []string{"correctable", "nonfatal", "fatal"}[i]).text()
		if err != nil {
			return hw.AER{}, err
		}
		*counts = parseErrorCounts(text)
	}
	for suffix, severity := range map[string]string{"cor": "correctable", "nonfatal": "nonfatal", "fatal": "fatal"} {
		if n := read(function.At("aer_rootport_total_err_"+suffix), parseCount).Or(0); n > 0 {
			if aer.Received == nil {
				aer.Received = hw.ErrorCounts{}
			}
			aer.Received[severity] = n
		}
	}
	return aer, nil
}

// parseErrorCounts reads lines of a name, which may hold spaces, and a count.
func parseErrorCounts(text string) hw.ErrorCounts {
	var total uint64
	counts := hw.ErrorCounts{}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		at := strings.LastIndexByte(line, ' ')
		switch count, _ := strconv.ParseUint(line[at+1:], 10, 64); {
		case count == 0 || at < 0:
		case strings.HasPrefix(line, "TOTAL_"):
			total = count
		default:
			counts[line[:at]] = count
		}
	}
	switch {
	case len(counts) > 0:
		return counts
	case total > 0: // of a kind that this kernel has no name for
		return hw.ErrorCounts{"other": total}
	}
	return nil
}
