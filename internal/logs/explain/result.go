package explain

import (
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// finish returns every incident, in the order of the log.
func (a *Analysis) finish() []*incident {
	a.closeAll()
	incidents := slices.SortedFunc(slices.Values(a.archive.incidents), func(x, y *incident) int { return x.order - y.order })
	return slices.DeleteFunc(incidents, func(i *incident) bool {
		return i.first().entry.onlyOfAdapters && i.device() >= behindPort
	})
}

// Result returns a finding for each incident. They are in the order of the log,
// but what is unrecognised, or is some other device's, comes last.
func (a *Analysis) Result() finding.Result {
	incidents := gatherDevices(a.finish())
	severalHosts := slices.ContainsFunc(incidents, func(i *incident) bool { return i.first().Host != incidents[0].first().Host })
	slices.SortStableFunc(incidents, func(x, y *incident) int { return x.remoteness() - y.remoteness() })

	var result finding.Result
	for _, i := range incidents {
		f := a.finding(i)
		if host := i.first().Host; severalHosts && host != "" && len(i.hosts) <= 1 {
			f.Subject = finding.Named(host + " " + f.Subject.Name)
		}
		if address := i.subject.address; address != "" {
			f.Subject.Aliases = []finding.Alias{{Name: address}}
		}
		result.Report(f)
	}
	if a.archive.overflow > 0 {
		result.Fail(CheckLog, finding.Subject{}, fmt.Sprintf("%s messages were over the limit of what is kept; explain a shorter part of the log", thousands(a.archive.overflow)))
	}
	result.Complete(CheckLog)
	return result
}

// gatherDevices tells once what befell many devices of a host alike, as it does virtual functions.
func gatherDevices(incidents []*incident) []*incident {
	const mostApart = 3
	type story struct {
		signature
		retried bool
		whose   attribution
	}
	storyOf := func(i *incident) story {
		s := story{i.signature(), i.retried, i.device()}
		s.subject = ""
		return s
	}
	alike := map[story][]*incident{}
	for _, i := range incidents {
		if i.subject.address != "" && len(i.hosts) <= 1 && i.first().entry.floodsAt == 0 {
			alike[storyOf(i)] = append(alike[storyOf(i)], i)
		}
	}
	return slices.DeleteFunc(incidents, func(i *incident) bool {
		group := alike[storyOf(i)]
		if len(group) <= mostApart || !slices.Contains(group, i) {
			return false
		}
		group[0].subjects = append(group[0].subjects, i.subject.name)
		return i != group[0]
	})
}

func (i *incident) remoteness() int {
	switch {
	case i.device() >= behindPort:
		return 2
	case i.outcome == unrecognised:
		return 1
	}
	return 0
}
