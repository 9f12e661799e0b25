package sysfs

import (
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/hw"
)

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
