package explain

import (
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/layers"
)

// A Fault is an incident of an HCA, after which its driver has not started again.
type Fault struct {
	finding.Finding
	Address hw.PCIAddress // empty if its messages name none
	Last    logs.Record
}

// Faults returns the faults in a host's log that may still be present, in the order of the log.
func Faults(facts *host.Facts) []Fault {
	if log, _ := facts.Log.Get(); !mayReportFault(log.Records) {
		return nil
	}
	return OfHost(facts).faults()
}

// mayReportFault indexes only the entries of faults, so that the check of a healthy host does not prepare the whole catalogue.
func mayReportFault(records []logs.Record) bool {
	if len(records) == 0 {
		return false
	}
	var faults index[*catalog.Entry]
	for _, e := range layers.Entries {
		if isFault(e.Outcome) {
			faults.add(e.Pattern, e)
		}
	}
	return slices.ContainsFunc(records, func(r logs.Record) bool {
		for range faults.candidates(strings.ToLower(r.Text)) {
			return true
		}
		return false
	})
}

func (a *Analysis) faults() []Fault {
	var found []Fault
	for _, i := range a.finish() {
		if !i.restarted && isFault(i.outcome) && i.device() == hca && !i.isBenign() {
			found = append(found, Fault{a.finding(i), hw.PCIAddress(i.subject.address), i.last})
		}
	}
	return found
}

func isFault(o *catalog.Outcome) bool { return o != nil && o.Precedence > 0 }

// isBenign asks the incident's layer, if all of its messages are from one.
func (i *incident) isBenign() bool {
	layer := i.first().layer
	if layer.Benign == nil || slices.ContainsFunc(i.lines, func(l line) bool { return l.layer != layer }) {
		return false
	}
	var text, decoded []string
	for _, l := range i.lines {
		text = append(text, l.Text)
		decoded = append(decoded, l.decoded())
	}
	return layer.Benign(strings.Join(text, "\n"), strings.Join(decoded, "\n"))
}
