package discover

import (
	"cmp"
	"slices"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad"
)

// A View is all that one port has learnt of its subnet's managers.
type View struct {
	Port     string
	Followed fact.Of[Probe]
	Survey   fact.Of[Survey]
}

// A Subnet is the views of the ports that are on it, put together.
type Subnet struct {
	Ports    []string
	Managers []Sighting // one for each: masters first, then by priority

	Administrator fact.Of[uint8]
	Listed        fact.Of[int]
	Search        fact.Of[Search]
}

// Subnets groups ports by their subnet. Only a GUID shows that two share one:
// separate fabrics reuse LIDs and prefixes.
func Subnets(views []View) []Subnet {
	var groups [][]View
	for _, view := range views {
		joined := []View{view}
		groups = slices.DeleteFunc(groups, func(group []View) bool {
			shared := slices.ContainsFunc(group, view.sharesSubnet)
			if shared {
				joined = append(joined, group...)
			}
			return shared
		})
		groups = append(groups, joined)
	}
	place := func(v View) int {
		return slices.IndexFunc(views, func(other View) bool { return other.Port == v.Port })
	}
	for _, group := range groups {
		slices.SortFunc(group, func(a, b View) int { return place(a) - place(b) })
	}
	slices.SortFunc(groups, func(a, b []View) int { return place(a[0]) - place(b[0]) })

	subnets := make([]Subnet, len(groups))
	for i, group := range groups {
		for _, view := range group {
			subnets[i].add(view)
		}
		slices.SortStableFunc(subnets[i].Managers, byRank)
	}
	return subnets
}

// SubnetOf returns the managers that a sweep has found.
func SubnetOf(m *subnet.Map) Subnet {
	search := Search{Silent: len(m.Silent), Finished: m.Sweep.Finished}
	for _, n := range m.Nodes {
		if n.Faltered {
			search.Silent++
		}
		if n.Kind == subnet.Switch {
			search.Switches++
		}
	}
	for end := range m.Ends() {
		if end.PortGUID != 0 {
			search.Adapters++
		}
	}
	s := Subnet{Ports: []string{m.Sweep.Port}, Search: fact.Known(search)}
	for _, manager := range m.Managers {
		seen := Sighting{GUID: manager.GUID, Probe: Probe{
			LID: manager.LID, Manager: outcome(Manager{}, umad.ErrNoAnswer), Description: fact.Known(manager.Description), Capabilities: fact.Known(announcesManager),
		}}
		for state := range ib.Master + 1 {
			if state.String() == manager.State {
				seen.Manager = fact.Known(Manager{GUID: manager.GUID, Priority: *cmp.Or(manager.Priority, new(uint8)), State: state})
			}
		}
		s.Managers = append(s.Managers, seen)
	}
	slices.SortStableFunc(s.Managers, byRank)
	return s
}

// announcesManager is IsSM, which is all that a map keeps of a manager's capabilities.
const announcesManager ib.Capabilities = 1 << 1

func (v View) sightings() []Sighting {
	sightings := v.Survey.Or(Survey{}).Sightings
	probe, _ := v.Followed.Get()
	dropped := probe.Administrator.Known() && v.Survey.Or(Survey{}).Listed.Known() // as by an M_Key, since its process has just served the list
	if probe.Manager.Known() || Silent(probe.Manager) && !dropped {
		return append(slices.Clip(sightings), Sighting{Probe: probe, GUID: probe.Manager.Or(Manager{}).GUID})
	}
	return sightings
}

func (v View) sharesSubnet(other View) bool {
	meets := func(a, b View) bool { return slices.Contains(a.Survey.Or(Survey{}).Meets, b.Port) }
	return meets(v, other) || meets(other, v) || slices.ContainsFunc(v.sightings(), func(ours Sighting) bool {
		return ours.GUID != 0 && slices.ContainsFunc(other.sightings(), func(theirs Sighting) bool { return theirs.GUID == ours.GUID })
	})
}

func (s *Subnet) add(view View) {
	survey, _ := view.Survey.Get()
	s.Ports = append(s.Ports, view.Port)
	s.Administrator, s.Listed = better(s.Administrator, survey.Administrator), better(s.Listed, survey.Listed)
	if part, ok := survey.Search.Get(); ok {
		sum := s.Search.Or(Search{Finished: true})
		s.Search = fact.Known(Search{sum.Switches + part.Switches, sum.Adapters + part.Adapters, sum.Silent + part.Silent, sum.Finished && part.Finished})
	}
	for _, seen := range view.sightings() {
		if at := slices.IndexFunc(s.Managers, seen.isOf); at >= 0 {
			s.Managers[at].learn(seen)
		} else {
			s.Managers = append(s.Managers, seen)
		}
	}
}

// isOf goes by the LID only as a last resort: two subnets that were just joined have the same LIDs.
func (s Sighting) isOf(other Sighting) bool {
	if s.GUID != 0 && other.GUID != 0 {
		return s.GUID == other.GUID
	}
	return s.LID == other.LID
}

func (s *Sighting) learn(other Sighting) {
	s.GUID, s.Route = cmp.Or(s.GUID, other.GUID), cmp.Or(s.Route, other.Route)
	s.Manager, s.Listed = better(s.Manager, other.Manager), better(s.Listed, other.Listed)
	s.Description, s.ListedName = better(s.Description, other.Description), better(s.ListedName, other.ListedName)
	s.Capabilities = better(s.Capabilities, other.Capabilities)
}

// better prefers an answer to the subnet's silence, and that to a question that was never put.
func better[T any](a, b fact.Of[T]) fact.Of[T] {
	if a.Known() || !b.Known() && (Silent(a) || b.Lacks(fact.NotCaptured)) {
		return a
	}
	return b
}

// Name is the description of the manager's node, or empty.
func (s Sighting) Name() string { return s.Description.Or(s.ListedName.Or("")) }

// Account is the manager's own answer or, failing that, what the master last saw of it.
func (s Sighting) Account() (Manager, bool) { return better(s.Manager, s.Listed).Get() }

func byRank(a, b Sighting) int {
	first, _ := a.Account()
	second, _ := b.Account()
	return cmp.Or(cmp.Compare(second.State, first.State), cmp.Compare(second.Priority, first.Priority), cmp.Compare(a.GUID, b.GUID))
}

// In returns the managers that are in a state: by their own word or, where they
// could not be asked, by the subnet administrator's.
func (s Subnet) In(state ib.ManagerState) []Sighting {
	return slices.DeleteFunc(slices.Clone(s.Managers), func(m Sighting) bool {
		account, known := m.Account()
		return !known || account.State != state || Silent(m.Manager)
	})
}

// Whole reports whether every manager of the subnet is among its Managers.
func (s Subnet) Whole() bool { return s.Listed.Known() || s.Search.Or(Search{}).Whole() }
