package discover

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// A toy is a fabric for what the lab cannot show: M_Keys, planes, and how hard a
// switch is pressed. A node's number is its GUID and its LID.
type toy struct {
	cables   map[socket]socket
	switches map[ib.GUID]bool
	managers map[ib.GUID]ib.SMState
	mute     map[ib.GUID]bool
	noLIDs   bool // subnet management gets through only by directed route
	noSMPs   bool

	mu       sync.Mutex
	inFlight map[ib.GUID]int
	busiest  int
	sent     int
}

type socket struct {
	node ib.GUID
	port uint8
}

const toyPorts = 8

// newToy has the switches 101 to 104 in a ring, each with four hosts: 1 to 16.
func newToy(managers map[ib.GUID]ib.SMState) *toy {
	f := &toy{cables: map[socket]socket{}, switches: map[ib.GUID]bool{}, managers: managers, mute: map[ib.GUID]bool{}, inFlight: map[ib.GUID]int{}}
	plug := func(a, b socket) { f.cables[a], f.cables[b] = b, a }
	for i := range ib.GUID(4) {
		f.switches[101+i] = true
		plug(socket{101 + i, 7}, socket{101 + (i+1)%4, 8})
		for port := range ib.GUID(4) {
			plug(socket{101 + i, uint8(port + 1)}, socket{4*i + port + 1, 1})
		}
	}
	return f
}

// A toyPort is the client of one host.
type toyPort struct {
	*toy
	host ib.GUID
}

func silence(ctx context.Context) error {
	select {
	case <-time.After(2 * time.Second):
		return umad.ErrNoAnswer
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p toyPort) follow(to umad.Address) (at socket, reached bool) {
	if to.LID.Assigned() {
		return socket{ib.GUID(to.LID), 1}, !p.noLIDs
	}
	at = socket{p.host, 1}
	for _, hop := range reflect.ValueOf(to).FieldByName("path").Bytes() {
		if at, reached = p.cables[socket{at.node, hop}]; !reached || p.mute[at.node] {
			return at, false
		}
	}
	return at, true
}

func (p toyPort) nodeInfo(at socket) mad.NodeInfo {
	info := mad.NodeInfo{Type: ib.Adapter, GUID: at.node, PortGUID: at.node, Port: at.port, Ports: toyPorts}
	if p.switches[at.node] {
		info.Type = ib.Switch
	}
	return info
}

func (p toyPort) press(node ib.GUID, change int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.inFlight[node] += change
	p.sent += max(change, 0)
	if p.switches[node] {
		p.busiest = max(p.busiest, p.inFlight[node])
	}
}

func (p toyPort) Get(ctx context.Context, to umad.Address, attribute mad.Attribute, modifier uint32) error {
	if attribute.Class() == mad.SubnetAdministration {
		_, err := p.SMs(ctx, to)
		return err
	}
	at, reached := p.follow(to)
	if !reached || p.noSMPs {
		return silence(ctx)
	}
	p.press(at.node, +1)
	defer p.press(at.node, -1)
	time.Sleep(time.Millisecond)

	state, manages := p.managers[at.node]
	switch a := attribute.(type) {
	case *mad.NodeInfo:
		*a = p.nodeInfo(at)
	case *mad.PortInfo:
		*a = mad.PortInfo{LID: ib.LID(at.node), State: ib.Down}
		if _, cabled := p.cables[socket{at.node, uint8(modifier)}]; cabled {
			a.State = ib.Active
		}
		if manages {
			a.Capabilities = 2
		}
	case *mad.NodeDescription:
		a.Text = fmt.Sprint("node", uint64(at.node))
	case *mad.SMInfo:
		if *a = (mad.SMInfo{GUID: at.node, State: state}); !manages {
			return mad.Unsupported
		}
	}
	return ctx.Err()
}

func (p toyPort) SMs(ctx context.Context, at umad.Address) (records []mad.SMInfoRecord, err error) {
	if p.managers[ib.GUID(at.LID)] != ib.Master {
		return nil, silence(ctx)
	}
	for guid, state := range p.managers {
		records = append(records, mad.SMInfoRecord{LID: ib.LID(guid), SMInfo: mad.SMInfo{GUID: guid, State: state}})
	}
	return records, nil
}

func (p toyPort) NodesAt(_ context.Context, _ umad.Address, lid ib.LID) ([]mad.NodeRecord, error) {
	return []mad.NodeRecord{{Description: mad.NodeDescription{Text: fmt.Sprint("listed", lid)}}}, nil
}

// survey takes hosts for the ports of one machine, which follow the manager at LID 16.
func (f *toy) survey(ctx context.Context, planarized bool, hosts ...ib.GUID) []subnet.SMSet {
	var surveyor SMFinder
	views := make([]subnet.SMView, len(hosts))
	var ports sync.WaitGroup
	for i, host := range hosts {
		ports.Go(func() {
			client := toyPort{f, host}
			target := Target{LID: 16, Describe: true, SAOnly: planarized, PKeyIndex: func() (uint16, error) { return 0, nil }}
			probe := sync.OnceValue(func() subnet.SMProbe { return ProbeSM(context.WithoutCancel(ctx), client, target) })
			from := LocalPort{Name: fmt.Sprint("port", uint64(host)), GUID: host, Number: 1, Target: target, Probe: probe}
			views[i] = subnet.SMView{Port: from.Name, Probe: fact.Known(probe()), Discovery: fact.Known(surveyor.Find(ctx, client, from))}
		})
	}
	ports.Wait()
	return subnet.SMSets(views)
}

// summary gives each manager's name and state; a question mark means by hearsay.
func summary(subnets []subnet.SMSet) string {
	var parts []string
	for _, s := range subnets {
		parts = append(parts, fmt.Sprint(s.Ports))
		for _, m := range s.SMs {
			account, _ := m.LastKnown()
			switch {
			case subnet.Unanswered(m.Info):
				parts = append(parts, m.Name()+" silent")
			case m.Info.Known():
				parts = append(parts, fmt.Sprint(m.Name(), " ", account.State))
			default:
				parts = append(parts, fmt.Sprint(m.Name(), " ", account.State, "?"))
			}
		}
		if search, ok := s.Search.Get(); ok {
			parts = append(parts, fmt.Sprintf("%v, %d unanswered", search, search.Silent))
		}
	}
	return strings.Join(parts, "; ")
}

func TestSurvey(t *testing.T) {
	both, standby := map[ib.GUID]ib.SMState{16: ib.Master, 6: ib.Standby}, map[ib.GUID]ib.SMState{6: ib.Standby}
	for name, c := range map[string]struct {
		managers   map[ib.GUID]ib.SMState
		change     func(*toy)
		planarized bool
		hosts      []ib.GUID
		want       string
	}{
		"healthy": {both, func(*toy) {}, false, []ib.GUID{1, 9}, "[port1 port9]; node16 master; node6 standby"},
		"M_Key":   {both, func(f *toy) { f.noSMPs = true }, false, []ib.GUID{1}, "[port1]; listed16 master?; listed6 standby?"},
		"planarized": {
			both, func(f *toy) { f.noLIDs = true }, true, []ib.GUID{1}, "[port1]; listed16 master; listed6 standby?",
		},
		"planarized, master gone": {
			standby, func(f *toy) { f.noLIDs = true }, true, []ib.GUID{1}, "[port1]; node6 standby; 4 switches and 16 adapter ports, 0 unanswered",
		},
		"four ports, one search": {
			standby, func(*toy) {}, false, []ib.GUID{1, 2, 9, 13},
			"[port1 port2 port9 port13]; node6 standby; node16 silent; 4 switches and 16 adapter ports, 0 unanswered",
		},
		"the standby is behind a silent switch": {
			standby, func(f *toy) { f.mute[102] = true }, false, []ib.GUID{1}, "[port1]; node16 silent; 3 switches and 12 adapter ports, 2 unanswered",
		},
		"two subnets with the same LID for their manager": {
			standby, func(f *toy) {
				for _, end := range []socket{{101, 7}, {102, 8}, {103, 7}, {104, 8}} {
					delete(f.cables, end)
				}
			}, false, []ib.GUID{1, 9},
			"[port1]; node16 silent; 2 switches and 8 adapter ports, 0 unanswered; [port9]; node6 standby; node16 silent; 2 switches and 8 adapter ports, 0 unanswered",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newToy(c.managers)
				c.change(f)
				if got := summary(f.survey(t.Context(), c.planarized, c.hosts...)); got != c.want {
					t.Errorf("got  %s\nwant %s", got, c.want)
				}
			})
		})
	}
}

func TestSearchIsGentle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newToy(nil)
		f.survey(t.Context(), false, 1)
		// A switch's own two, and one that arrives over a cable that two of its neighbours cross at once.
		const probe, perHost, perRingSwitch = 3, 3, 1 + 2 + 2*2
		if f.busiest > perNode+1 || f.sent > probe+16*perHost+4*perRingSwitch {
			t.Errorf("%d packets, and %d at once to one switch", f.sent, f.busiest)
		}
	})
}

func TestSearchThatRunsOutOfTimeSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newToy(nil)
		f.mute[102] = true
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		subnets := f.survey(ctx, false, 1)
		if search, _ := subnets[0].Search.Get(); search.Finished || search.Silent > 0 || slices.ContainsFunc(subnets, subnet.SMSet.IsComplete) {
			t.Errorf("got %+v", search)
		}
	})
}
