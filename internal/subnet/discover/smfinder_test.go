package discover

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// findSMs treats some hosts as the ports of one machine, whose SM LID is 16.
func (f *ring) findSMs(ctx context.Context, t *testing.T, planarized bool, hosts ...ib.LID) []subnet.SMSet {
	t.Helper()
	var finder SMFinder
	views := make([]subnet.SMView, len(hosts))
	var ports sync.WaitGroup
	for i, host := range hosts {
		client := f.open(t, host)
		ports.Go(func() {
			sm := SMTarget{LID: 16, Describe: true, SAOnly: planarized, PKeyIndex: defaultPKey}
			probe := sync.OnceValue(func() subnet.SMProbe { return ProbeSM(context.WithoutCancel(ctx), client, sm) })
			from := LocalPort{Name: fmt.Sprintf("port%d", host), GUID: ib.GUID(host), Number: 1, SM: sm, Probe: probe}
			views[i] = subnet.SMView{Port: from.Name, Probe: fact.Known(probe()), Discovery: fact.Known(finder.Find(ctx, client, from))}
		})
	}
	ports.Wait()
	return subnet.SMSets(views)
}

// summary gives each SM's name and state. A question mark means that the state is from the SA's record.
func summary(subnets []subnet.SMSet) string {
	var parts []string
	for _, s := range subnets {
		parts = append(parts, fmt.Sprint(s.Ports))
		for _, m := range s.SMs {
			info, _ := m.LastKnown()
			switch {
			case subnet.Unanswered(m.Info):
				parts = append(parts, m.Name()+" silent")
			case m.Info.Known():
				parts = append(parts, fmt.Sprint(m.Name(), " ", info.State))
			default:
				parts = append(parts, fmt.Sprint(m.Name(), " ", info.State, "?"))
			}
		}
		if search, ok := s.Search.Get(); ok {
			parts = append(parts, fmt.Sprintf("%v, %d silent", search, search.Silent))
		}
	}
	return strings.Join(parts, "; ")
}

func TestFindSMs(t *testing.T) {
	both, standby := map[ib.LID]ib.SMState{16: ib.Master, 6: ib.Standby}, map[ib.LID]ib.SMState{6: ib.Standby}
	noLIDRoutedSMPs := func(f *ring) { f.drop(mad.SubnetManagement) }
	for name, c := range map[string]struct {
		sms        map[ib.LID]ib.SMState
		change     func(*ring)
		planarized bool
		hosts      []ib.LID
		want       string
	}{
		"healthy": {both, func(*ring) {}, false, []ib.LID{1, 9}, "[port1 port9]; node16 master; node6 standby"},
		"M_Key": {
			both, func(f *ring) { f.drop(mad.SubnetManagement, mad.DirectedRoute) }, false, []ib.LID{1}, "[port1]; node16 master?; node6 standby?",
		},
		"planarized": {both, noLIDRoutedSMPs, true, []ib.LID{1}, "[port1]; node16 master; node6 standby?"},
		"planarized, master gone": {
			standby, noLIDRoutedSMPs, true, []ib.LID{1}, "[port1]; node6 standby; 4 switches and 16 adapter ports, 0 silent",
		},
		"four ports, one search": {
			standby, func(*ring) {}, false, []ib.LID{1, 2, 9, 13},
			"[port1 port2 port9 port13]; node6 standby; node16 silent; 4 switches and 16 adapter ports, 0 silent",
		},
		"the standby is behind a silent switch": {
			standby, func(f *ring) { f.nodes[102].Silent = true }, false, []ib.LID{1}, "[port1]; node16 silent; 3 switches and 12 adapter ports, 2 silent",
		},
		"the standby's HCA has a duplicate node GUID": {
			standby, func(f *ring) { f.nodes[6].Info.GUID = 2 }, false, []ib.LID{1},
			"[port1]; node6 standby; node16 silent; 4 switches and 16 adapter ports, 0 silent",
		},
		"two subnets with the same SM LID": {
			standby, func(f *ring) {
				f.nodes[101].Disconnect(7)
				f.nodes[103].Disconnect(7)
				f.nodes[12].LID = 16
			}, false, []ib.LID{1, 9},
			"[port1]; node16 silent; 2 switches and 8 adapter ports, 0 silent; [port9]; node6 standby; node12 silent; 2 switches and 8 adapter ports, 0 silent",
		},
	} {
		simulate(t, name, func(t *testing.T) {
			t.Helper()
			f := newRing(c.sms)
			c.change(f)
			if got := summary(f.findSMs(t.Context(), t, c.planarized, c.hosts...)); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestSearchSendsFewMADs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newRing(nil)
		l := f.measure()
		f.findSMs(t.Context(), t, false, 1)
		const probe, perHost, perSwitch = 3, 3, 1 + 2 + 2*2
		if l.perSwitch() > maxPerNode || f.Sent > probe+16*perHost+4*perSwitch {
			t.Errorf("%d MADs, and %d at once to one switch", f.Sent, l.perSwitch())
		}
	})
}

func TestSearchReportsThatItRanOutOfTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newRing(nil)
		f.nodes[102].Silent = true
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		subnets := f.findSMs(ctx, t, false, 1)
		if search, _ := subnets[0].Search.Get(); search.Finished || search.Silent > 0 || slices.ContainsFunc(subnets, subnet.SMSet.IsComplete) {
			t.Errorf("got %+v", search)
		}
	})
}
