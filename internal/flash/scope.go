package flash

import (
	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

// UnseenCards leaves open a question about every card of a host whose PCI bus was not listed,
// since only the bus shows a card without a driver. Saved text claims no more cards than it shows.
func UnseenCards(facts *host.Facts) (result finding.Result) {
	savedText := facts.FunctionCount.Lacks(fact.NotCaptured) && (facts.DeviceCount.Lacks(fact.NotCaptured) || fact.Is(facts.DeviceCount, 0))
	if savedText || facts.FunctionCount.Or(0) > 0 {
		return result
	}
	why := "it is empty"
	if !facts.FunctionCount.Known() {
		why = facts.FunctionCount.Gap().String()
	}
	result.Fail(finding.CheckAdapters, finding.Subject{}, "the host may have more cards than these (PCI bus: "+why+")",
		finding.Do("Name the card that you mean with --device."))
	return result
}
