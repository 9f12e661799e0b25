package sysfs

import (
	"strconv"
	"strings"
)

// ErrorCounts holds the PCIe errors that a function has reported since boot, by
// the kernel's name for each. Errors that never happened are left out.
type ErrorCounts map[string]uint64

// AER is a function's Advanced Error Reporting.
type AER struct {
	Correctable ErrorCounts `json:"correctable,omitempty"`
	NonFatal    ErrorCounts `json:"nonfatal,omitempty"`
	Fatal       ErrorCounts `json:"fatal,omitempty"`
	// Received is a root port's count of reports from its whole tree, by severity.
	Received ErrorCounts `json:"received,omitempty"`
	// Latched names the unmasked uncorrectable errors that lspci showed as
	// set. It stands in for the counts, which lspci lacks.
	Latched []string `json:"latched,omitempty"`
}

func readAER(function node) (AER, error) {
	var aer AER
	for i, counts := range []*ErrorCounts{&aer.Correctable, &aer.NonFatal, &aer.Fatal} {
		text, err := function.at("aer_dev_" + []string{"correctable", "nonfatal", "fatal"}[i]).text()
		if err != nil {
			return AER{}, err
		}
		*counts = parseErrorCounts(text)
	}
	for suffix, severity := range map[string]string{"cor": "correctable", "nonfatal": "nonfatal", "fatal": "fatal"} {
		if n := read(function.at("aer_rootport_total_err_"+suffix), parseCount).Or(0); n > 0 {
			if aer.Received == nil {
				aer.Received = ErrorCounts{}
			}
			aer.Received[severity] = n
		}
	}
	return aer, nil
}

// parseErrorCounts reads lines of a name, which may hold spaces, and a count.
func parseErrorCounts(text string) ErrorCounts {
	var total uint64
	counts := ErrorCounts{}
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
		return ErrorCounts{"other": total}
	}
	return nil
}
