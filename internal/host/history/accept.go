package history

import (
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

// Accept makes the host's present state the baseline, and drops past events. For a faulty adapter
// or port it keeps the old baseline, so that a fault never becomes normal. The facts must have been observed.
func (s *State) Accept(facts *host.Facts, faulty func(subject string) bool, now time.Time) {
	s.Accepted = now
	for _, tally := range s.tallies() {
		tally.Accepted = tally.saturated()
	}
	s.forgetBefore(s.Clock+1, s.Clock+1)
	s.Track(nil, func(Alarm) bool { return true }) // the next verdict adds those that remain
	s.retrySMPs()
	s.Verbs = s.Verbs && !facts.Verbs.Lacks(fact.Absent)

	adapters := facts.Adapters()
	match := s.MatchCards(adapters)
	for _, a := range adapters {
		if card := match.Of(a); card != nil && !faulty(a.Name()) {
			card.accept(a, faulty)
		}
	}
	var kept []Card
	for i := range s.Cards {
		if card := &s.Cards[i]; !slices.Contains(match.Missing, card) || !match.ProvesAbsence(facts, card) {
			kept = append(kept, *card)
		}
	}
	s.Cards = kept
}

func (c *Card) accept(a host.Adapter, faulty func(subject string) bool) {
	c.Baseline = c.Latest
	if a.HasDevice() && !a.Device.Ports.Known() {
		return
	}
	c.Unused = nil
	for _, port := range a.Ports {
		if port.Down() && !faulty(port.Name) {
			c.Unused = append(c.Unused, int(port.Number))
		}
	}
	var kept []Port
	for _, known := range c.Ports {
		at := slices.IndexFunc(a.Ports, func(p host.Port) bool { return p.Number == known.Number })
		switch {
		case at < 0, a.Ports[at].Down() && !faulty(a.Ports[at].Name):
			continue
		case !faulty(a.Ports[at].Name) && a.Ports[at].State.Known():
			known.Rate, known.LinkLayer = a.Ports[at].Rate.Or(known.Rate), a.Ports[at].LinkLayer.Or(known.LinkLayer)
			known.AcceptedGbps = known.Rate.Gbps
		}
		kept = append(kept, known)
	}
	c.Ports = kept
}
