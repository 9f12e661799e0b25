package explain

import (
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/logs"
)

// A Standing incident is one of a card, which no later start of its driver has made history.
type Standing struct {
	finding.Finding
	Card hw.PCIAddress // empty if its messages name none
	Last logs.Record
}

// StandingOf returns the incidents in a host's log that bear on a card's health
// and may still hold, in the order of the log.
func StandingOf(facts *host.Facts) []Standing {
	if log, _ := facts.Log.Get(); !mayTellOfACard(log.Records) {
		return nil
	}
	return OfHost(facts).standing()
}

// mayTellOfACard spares a healthy host's check from arranging the whole catalogue.
func mayTellOfACard(records []logs.Record) bool {
	if len(records) == 0 {
		return false
	}
	var faults index[*entry]
	for _, e := range entries {
		if slices.Contains(cardOutcomes, e.outcome) {
			faults.add(e.pattern, e)
		}
	}
	return slices.ContainsFunc(records, func(r logs.Record) bool {
		for range faults.candidates(strings.ToLower(r.Text)) {
			return true
		}
		return false
	})
}

func (a *Analysis) standing() []Standing {
	var found []Standing
	for _, i := range a.finish() {
		if !i.retried && slices.Contains(cardOutcomes, i.outcome) && i.device() == adapter && !i.isStrayRequest() {
			found = append(found, Standing{a.finding(i), hw.PCIAddress(i.subject.address), i.last})
		}
	}
	return found
}
