package discover

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// searchDelay is how long the master and its administrator may be silent before the search
// starts. That is three lost tries, and the search then overlaps with the rest.
const searchDelay = time.Second

// mostListed bounds the questions that one reply can lead to. Real subnets have a handful of managers.
const mostListed = 256

// A SearchPolicy says when to look for managers by directed route, which takes
// about three packets for each cable of the subnet.
type SearchPolicy string

// The policies.
const (
	SearchIfNeeded SearchPolicy = "" // when no subnet administrator lists them
	SearchAlways   SearchPolicy = "always"
	SearchNever    SearchPolicy = "never"
)

// A LocalPort is the port from which a survey is made.
type LocalPort struct {
	Name         string
	GUID         ib.GUID
	LID          ib.LID
	Capabilities ib.Capabilities
	Number       uint8 // by which directed routes leave; 0 on a switch

	Target Target
	// Probe waits for the outcome of asking the target. It is nil if the port names no manager.
	Probe func() subnet.SMProbe
}

// A SMFinder serves all the ports of a host at once, so that each subnet is asked once.
type SMFinder struct {
	Policy SearchPolicy

	masters, nodes claims
}

// claims remembers which port came to each GUID first.
type claims struct{ owners sync.Map }

func (c *claims) claim(guid ib.GUID, port string) (owner string, first bool) {
	stored, loaded := c.owners.LoadOrStore(guid, port)
	return stored.(string), !loaded
}

// Find finds the managers of a port's subnet.
func (s *SMFinder) Find(ctx context.Context, client Client, from LocalPort) subnet.SMDiscovery {
	walk := &walk{client: client, from: from, nodes: &s.nodes}
	search := sync.OnceFunc(func() {
		if s.Policy != SearchNever {
			walk.run(ctx)
		}
	})
	var survey subnet.SMDiscovery
	mustSearch := true
	if from.Probe != nil {
		impatience := time.AfterFunc(searchDelay, search)
		records, listed := s.list(ctx, client, from, &survey)
		started := !impatience.Stop() // it then runs to its end, since other ports may rely on it
		mustSearch = started || !listed || s.Policy == SearchAlways
		survey.SMs = askListed(ctx, client, from, records)
	}
	if mustSearch {
		search()
	}
	walk.addTo(&survey)
	return survey
}

// list asks the subnet administrator for the managers. It reports true, with no
// records, if another port has taken that on.
func (s *SMFinder) list(ctx context.Context, client Client, from LocalPort, survey *subnet.SMDiscovery) ([]mad.SMInfoRecord, bool) {
	probe := from.Probe()
	if !probe.ReportsState(ib.Master) && !probe.SA.Known() {
		survey.SA = probe.SA
		return nil, false
	}
	if master, answered := probe.Info.Get(); answered {
		if _, first := s.masters.claim(master.GUID, from.Name); !first {
			return nil, true
		}
	}
	// An administrator may be well, and yet keep its tables from this port.
	var control sync.WaitGroup
	control.Go(func() { survey.SA = askAdministrator(ctx, client, from.Target) })
	listing := listManagers(ctx, client, from.Target)
	control.Wait()

	records, listed := listing.Get()
	if survey.Listed = fact.Missing[int](listing.Gap()); listed {
		survey.Listed = fact.Known(len(records))
	}
	return records[:min(len(records), mostListed)], listed
}

// askListed asks each manager itself, since the list is as old as the master's last sweep.
func askListed(ctx context.Context, client Client, from LocalPort, records []mad.SMInfoRecord) []subnet.SM {
	followed := from.Probe()
	getsThrough := followed.Info.Known() && !from.Target.SAOnly
	sightings := make([]subnet.SM, len(records))
	var questions sync.WaitGroup
	for i, record := range records {
		questions.Go(func() {
			seen := subnet.SM{SMProbe: subnet.SMProbe{LID: record.LID}, GUID: record.SMInfo.GUID, Listed: fact.Known(managerOf(record.SMInfo))}
			switch {
			case record.LID == followed.LID && followed.Info.Known():
				seen.SMProbe = followed
			case getsThrough && record.LID.Assigned():
				seen.SMProbe = ProbeSM(ctx, client, Target{LID: record.LID, Describe: true})
			}
			if !seen.Description.Known() {
				seen.ListedName = listedName(ctx, client, from.Target, record.LID)
			}
			sightings[i] = seen
		})
	}
	questions.Wait()
	return sightings
}

// listedName is the description of a node that cannot be asked for it.
func listedName(ctx context.Context, client Client, target Target, lid ib.LID) fact.Of[string] {
	at, err := target.administrator()
	var records []mad.NodeRecord
	if err == nil {
		records, err = client.NodesAt(ctx, at, lid)
	}
	if err == nil && len(records) == 0 {
		err = errors.New("the subnet administrator knows no such node")
	}
	if err != nil {
		return outcome("", err)
	}
	return fact.Known(records[0].Description.Text)
}
