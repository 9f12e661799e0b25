package subnet

import (
	"cmp"
	"slices"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
)

// A SMView is all that one port has learnt of its subnet's managers.
type SMView struct {
	Port      string
	Followed  fact.Of[SMProbe]
	Discovery fact.Of[SMDiscovery]
}

func (v SMView) sightings() []SM {
	sightings := v.Discovery.Or(SMDiscovery{}).SMs
	probe, _ := v.Followed.Get()
	dropped := probe.SA.Known() && v.Discovery.Or(SMDiscovery{}).Listed.Known() // as by an M_Key, since its process has just served the list
	if probe.Info.Known() || Unanswered(probe.Info) && !dropped {
		return append(slices.Clip(sightings), SM{SMProbe: probe, GUID: probe.Info.Or(SMInfo{}).GUID})
	}
	return sightings
}

func (v SMView) sharesSubnet(other SMView) bool {
	meets := func(a, b SMView) bool { return slices.Contains(a.Discovery.Or(SMDiscovery{}).Meets, b.Port) }
	return meets(v, other) || meets(other, v) || slices.ContainsFunc(v.sightings(), func(ours SM) bool {
		return ours.GUID != 0 && slices.ContainsFunc(other.sightings(), func(theirs SM) bool { return theirs.GUID == ours.GUID })
	})
}

// A SMSet is the views of the ports that are on it, put together.
type SMSet struct {
	Ports []string
	SMs   []SM // one for each: masters first, then by priority

	SA     fact.Of[uint8]
	Listed fact.Of[int]
	Search fact.Of[SMSearch]
}

func (s *SMSet) add(view SMView) {
	survey, _ := view.Discovery.Get()
	s.Ports = append(s.Ports, view.Port)
	s.SA, s.Listed = better(s.SA, survey.SA), better(s.Listed, survey.Listed)
	if part, ok := survey.Search.Get(); ok {
		sum := s.Search.Or(SMSearch{Finished: true})
		s.Search = fact.Known(SMSearch{sum.Switches + part.Switches, sum.Adapters + part.Adapters, sum.Silent + part.Silent, sum.Finished && part.Finished})
	}
	for _, seen := range view.sightings() {
		if at := slices.IndexFunc(s.SMs, seen.isOf); at >= 0 {
			s.SMs[at].learn(seen)
		} else {
			s.SMs = append(s.SMs, seen)
		}
	}
}

// In returns the managers that are in a state: by their own word or, where they
// could not be asked, by the subnet administrator's.
func (s SMSet) In(state ib.SMState) []SM {
	return slices.DeleteFunc(slices.Clone(s.SMs), func(m SM) bool {
		account, known := m.LastKnown()
		return !known || account.State != state || Unanswered(m.Info)
	})
}

// IsComplete reports whether every manager of the subnet is among its Managers.
func (s SMSet) IsComplete() bool { return s.Listed.Known() || s.Search.Or(SMSearch{}).IsComplete() }

// SMSets groups ports by their subnet. Only a GUID shows that two share one:
// separate fabrics reuse LIDs and prefixes.
func SMSets(views []SMView) []SMSet {
	var groups [][]SMView
	for _, view := range views {
		joined := []SMView{view}
		groups = slices.DeleteFunc(groups, func(group []SMView) bool {
			shared := slices.ContainsFunc(group, view.sharesSubnet)
			if shared {
				joined = append(joined, group...)
			}
			return shared
		})
		groups = append(groups, joined)
	}
	place := func(v SMView) int {
		return slices.IndexFunc(views, func(other SMView) bool { return other.Port == v.Port })
	}
	for _, group := range groups {
		slices.SortFunc(group, func(a, b SMView) int { return place(a) - place(b) })
	}
	slices.SortFunc(groups, func(a, b []SMView) int { return place(a[0]) - place(b[0]) })

	subnets := make([]SMSet, len(groups))
	for i, group := range groups {
		for _, view := range group {
			subnets[i].add(view)
		}
		slices.SortStableFunc(subnets[i].SMs, byRank)
	}
	return subnets
}

// SMSetOf returns the managers that a sweep has found.
func SMSetOf(m *Map) SMSet {
	search := SMSearch{Silent: len(m.Silent), Finished: m.Sweep.Finished}
	for _, n := range m.Nodes {
		if n.StoppedResponding {
			search.Silent++
		}
		if n.Kind == Switch {
			search.Switches++
		}
	}
	for end := range m.Ends() {
		if end.PortGUID != 0 {
			search.Adapters++
		}
	}
	s := SMSet{Ports: []string{m.Sweep.Port}, Search: fact.Known(search)}
	for _, manager := range m.SMs {
		seen := SM{GUID: manager.GUID, SMProbe: SMProbe{
			LID: manager.LID, Info: fact.Missing[SMInfo](fact.Gap{Reason: fact.TimedOut}), Description: fact.Known(manager.Description), Capabilities: fact.Known(announcesManager),
		}}
		for state := range ib.Master + 1 {
			if state.String() == manager.State {
				seen.Info = fact.Known(SMInfo{GUID: manager.GUID, Priority: *cmp.Or(manager.Priority, new(uint8)), State: state})
			}
		}
		s.SMs = append(s.SMs, seen)
	}
	slices.SortStableFunc(s.SMs, byRank)
	return s
}

// announcesManager is IsSM, which is all that a map keeps of a manager's capabilities.
const announcesManager ib.Capabilities = 1 << 1

// better prefers an answer to the subnet's silence, and that to a question that was never put.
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
