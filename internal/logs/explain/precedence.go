package explain

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// cardOutcomes bear on a card's health, so status and check report them too. A
// refused command does not: it may be any program's. They are in order of
// precedence: an incident takes the first that any of its messages points to.
var cardOutcomes = []*finding.Kind{
	ProbeFailed, adapterHot, adapterRecovered, adapterReset, firmwareStopped, commandTimeout, busError, iommuFault, firmwareError,
	temperatureHigh, cableRejected, slotPower,
}

// outranks reports whether a later message changes how an incident ends. Among
// other outcomes than a card's, the first error stands unless worse follows.
func outranks(later, earlier *finding.Kind) bool {
	l, e := slices.Index(cardOutcomes, later), slices.Index(cardOutcomes, earlier)
	switch {
	case l >= 0 && e >= 0:
		return l < e
	case later.Severity != earlier.Severity:
		return later.Severity.Rank() > earlier.Severity.Rank()
	}
	return l >= 0 || earlier == unrecognised
}

// CableRejected matters only while a port is down.
var CableRejected = cableRejected.ID

// verbsObject matches the objects that programs ask the card for.
var verbsObject = lazy.Compile(`(?i)(?:\b|_)(?:mkey|mr|umem|pd|qp|dct|cq|srq|xrq|uar|memic|general_object)\b`)

// IsJobsOwn reports whether an incident is only a refused request for a verbs object, which any job can cause on a healthy card.
func IsJobsOwn(f finding.Finding) bool {
	refused := f.ID == commandFailed.ID || f.ID == operationFailed.ID
	return refused && f.Severity == finding.Warning && len(f.Seen) > 0 && verbsObject().MatchString(f.Seen[0])
}
