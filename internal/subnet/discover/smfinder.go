package discover

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// searchDelay is how long to wait for the master and its SA before the search
// starts. That is three lost tries, and the search then overlaps with the remaining ones.
const searchDelay = time.Second

// maxListed bounds the queries that one response can lead to. Real subnets have a handful of SMs.
const maxListed = 256

// A SearchPolicy says when to look for SMs by directed route, which takes
// about three MADs for each cable of the subnet.
type SearchPolicy string

// The policies.
const (
	SearchIfNeeded SearchPolicy = "" // when no SA lists them
	SearchAlways   SearchPolicy = "always"
	SearchNever    SearchPolicy = "never"
)

// A LocalPort is the port from which SMs are looked for.
type LocalPort struct {
	Name         string
	GUID         ib.GUID
	LID          ib.LID
	Capabilities ib.Capabilities
	Number       uint8 // by which directed routes leave; 0 on a switch

	SM SMTarget
	// Probe waits for the result of probing that SM. It is nil if the port has no SM LID.
	Probe func() subnet.SMProbe
}

// An SMFinder serves all the ports of a host at once, so that each subnet is queried once.
type SMFinder struct {
	Policy SearchPolicy

	masters, endPorts claims
}

// claims records which local port reached each GUID first.
type claims struct{ owners sync.Map }

func (c *claims) claim(guid ib.GUID, port string) (owner string, first bool) {
	stored, loaded := c.owners.LoadOrStore(guid, port)
	return stored.(string), !loaded
}

// Find finds the SMs of a port's subnet.
func (f *SMFinder) Find(ctx context.Context, client *umad.Client, from LocalPort) subnet.SMDiscovery {
	var found, searched subnet.SMDiscovery
	search := sync.OnceFunc(func() {
		if f.Policy != SearchNever {
			searched = f.search(ctx, client, from)
		}
	})
	mustSearch := true
	if from.Probe != nil {
		timer := time.AfterFunc(searchDelay, search)
		records, listed := f.list(ctx, client, from, &found)
		started := !timer.Stop() // it then runs to its end, since other ports may rely on it
		mustSearch = started || !listed || f.Policy == SearchAlways
		found.SMs = queryListed(ctx, client, from, records)
	}
	if mustSearch {
		search()
	}
	found.Search, found.Meets = searched.Search, searched.Meets
	found.SMs = append(found.SMs, searched.SMs...)
	return found
}

// list queries the SA for the SMs. It reports true, with no records, if another port does that for this subnet.
func (f *SMFinder) list(ctx context.Context, client *umad.Client, from LocalPort, found *subnet.SMDiscovery) ([]mad.SMInfoRecord, bool) {
	probe := from.Probe()
	if !probe.ReportsState(ib.Master) && !probe.SA.Known() {
		found.SA = probe.SA
		return nil, false
	}
	if master, responded := probe.Info.Get(); responded {
		if _, first := f.masters.claim(master.GUID, from.Name); !first {
			return nil, true
		}
	}
	// An SA may respond, and yet withhold its tables from this port.
	var control sync.WaitGroup
	control.Go(func() { found.SA = querySA(ctx, client, from.SM) })
	listing := outcome(queryTable(ctx, client, from.SM, mad.AllManagers()))
	control.Wait()

	records, listed := listing.Get()
	found.Listed = fact.Missing[int](listing.Gap())
	if listed {
		found.Listed = fact.Known(len(records))
	}
	return records[:min(len(records), maxListed)], listed
}

// queryListed queries each SM itself, since the list is as old as the master's last sweep.
func queryListed(ctx context.Context, client *umad.Client, from LocalPort, records []mad.SMInfoRecord) []subnet.SM {
	probe := from.Probe()
	smpsWork := probe.Info.Known() && !from.SM.SAOnly
	sms := make([]subnet.SM, len(records))
	var queries sync.WaitGroup
	for i, record := range records {
		queries.Go(func() {
			sm := subnet.SM{SMProbe: subnet.SMProbe{LID: record.LID}, GUID: record.SMInfo.GUID, Listed: fact.Known(smInfoOf(record.SMInfo))}
			switch {
			case record.LID == probe.LID && probe.Info.Known():
				sm.SMProbe = probe
			case smpsWork && record.LID.Assigned():
				sm.SMProbe = ProbeSM(ctx, client, SMTarget{LID: record.LID, Describe: true})
			}
			if !sm.Description.Known() {
				sm.ListedName = listedName(ctx, client, from.SM, record.LID)
			}
			sms[i] = sm
		})
	}
	queries.Wait()
	return sms
}

// listedName is the description of a node that cannot be queried, from the SA's NodeRecord.
func listedName(ctx context.Context, client *umad.Client, sm SMTarget, lid ib.LID) fact.Of[string] {
	records, err := queryTable(ctx, client, sm, mad.NodesWithLID(lid))
	if len(records) == 0 {
		return outcome("", cmp.Or(err, errors.New("the SA has no record of this node")))
	}
	return fact.Known(records[0].Description.Text)
}
