package subnet

import (
	"cmp"
	"slices"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
)

// An SMView is all that one port has found out about its subnet's SMs.
type SMView struct {
	Port      string
	Probe     fact.Of[SMProbe] // of the SM at the port's SM LID
	Discovery fact.Of[SMDiscovery]
}

func (v SMView) sms() []SM {
	discovery, _ := v.Discovery.Get()
	probe, _ := v.Probe.Get()
	// If the SA has just served its list, then the SM runs, and something such as an M_Key dropped the SMP.
	dropped := probe.SA.Known() && discovery.Listed.Known()
	if probe.Info.Known() || Unanswered(probe.Info) && !dropped {
		return append(slices.Clip(discovery.SMs), SM{SMProbe: probe, GUID: probe.Info.Or(SMInfo{}).GUID})
	}
	return discovery.SMs
}

func (v SMView) sharesSubnet(other SMView) bool {
	meets := func(a, b SMView) bool { return slices.Contains(a.Discovery.Or(SMDiscovery{}).Meets, b.Port) }
	return meets(v, other) || meets(other, v) || slices.ContainsFunc(v.sms(), func(ours SM) bool {
		return ours.GUID != 0 && slices.ContainsFunc(other.sms(), func(theirs SM) bool { return theirs.GUID == ours.GUID })
	})
}

// An SMSet is the SMs of one subnet, combined from the views of the host's ports on it.
type SMSet struct {
	Ports []string
	SMs   []SM // one for each: masters first, then by priority

	SA     fact.Of[uint8]
	Listed fact.Of[int]
	Search fact.Of[SMSearch]
}

func (s *SMSet) add(view SMView) {
	discovery, _ := view.Discovery.Get()
	s.Ports = append(s.Ports, view.Port)
	s.SA, s.Listed = better(s.SA, discovery.SA), better(s.Listed, discovery.Listed)
	if part, ok := discovery.Search.Get(); ok {
		sum := s.Search.Or(SMSearch{Finished: true})
		s.Search = fact.Known(SMSearch{
			Switches: sum.Switches + part.Switches, Adapters: sum.Adapters + part.Adapters,
			Silent: sum.Silent + part.Silent, Finished: sum.Finished && part.Finished,
		})
	}
	for _, sm := range view.sms() {
		if at := slices.IndexFunc(s.SMs, sm.sameAs); at >= 0 {
			s.SMs[at].merge(sm)
		} else {
			s.SMs = append(s.SMs, sm)
		}
	}
}

// In returns the SMs that are in a state. For one that could not be queried, the SA's record counts.
func (s SMSet) In(state ib.SMState) []SM {
	return slices.DeleteFunc(slices.Clone(s.SMs), func(m SM) bool {
		info, known := m.LastKnown()
		return !known || info.State != state || Unanswered(m.Info)
	})
}

// IsComplete reports whether every SM of the subnet is in the set.
func (s SMSet) IsComplete() bool { return s.Listed.Known() || s.Search.Or(SMSearch{}).IsComplete() }

// SMSets groups ports by their subnet. Only a GUID shows that two share one:
// separate fabrics reuse LIDs and prefixes.
func SMSets(views []SMView) (sets []SMSet) {
	grouped := make([]bool, len(views))
	for first := range views {
		if grouped[first] {
			continue
		}
		members := []int{first}
		for i := 0; i < len(members); i++ {
			for other := first + 1; other < len(views); other++ {
				if !grouped[other] && views[members[i]].sharesSubnet(views[other]) {
					grouped[other] = true
					members = append(members, other)
				}
			}
		}
		slices.Sort(members)
		var set SMSet
		for _, member := range members {
			set.add(views[member])
		}
		slices.SortStableFunc(set.SMs, byRank)
		sets = append(sets, set)
	}
	return sets
}

// SMSetOf returns the SMs of a graph.
func SMSetOf(g *Graph) SMSet {
	search := SMSearch{Switches: len(g.switches), Silent: g.CountSilent(), Finished: g.Finished()}
	for end := range g.Ends() {
		if end.PortGUID != 0 {
			search.Adapters++
		}
	}
	s := SMSet{SMs: slices.Clone(g.SMs), Search: fact.Known(search)}
	if g.Sweep != nil {
		s.Ports = []string{g.Sweep.Port}
	}
	slices.SortStableFunc(s.SMs, byRank)
	return s
}

// better prefers a response to a timeout or refusal, and those to a query that was never sent.
func better[T any](a, b fact.Of[T]) fact.Of[T] {
	if a.Known() || !b.Known() && (Unanswered(a) || b.Lacks(fact.NotCaptured)) {
		return a
	}
	return b
}

func byRank(a, b SM) int {
	first, _ := a.LastKnown()
	second, _ := b.LastKnown()
	return cmp.Or(cmp.Compare(second.State, first.State), cmp.Compare(second.Priority, first.Priority), cmp.Compare(a.GUID, b.GUID))
}
