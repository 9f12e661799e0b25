package discover

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// A touchyPort is the toy as a sweep meets it: one try at a time, and with the faults of real switches.
type touchyPort struct {
	toyPort
	delays    map[ib.GUID]time.Duration
	queue     int // how many packets the fabric holds before it drops them; 0 for any number
	noSums    bool
	symbols   map[socket]uint16
	failAfter int

	inFlightAll, busiestAll, timeouts, counterQueries int
}

func newTouchyPort() *touchyPort {
	return &touchyPort{toyPort: toyPort{newToy(map[ib.GUID]ib.SMState{16: ib.Master}), 1}}
}

func (p *touchyPort) locked(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
}

func (p *touchyPort) Get(ctx context.Context, to umad.Address, attribute mad.Attribute, modifier uint32) (err error) {
	at, reached := p.follow(to)
	p.locked(func() {
		p.inFlightAll++
		p.busiestAll = max(p.busiestAll, p.inFlightAll)
		reached = reached && attribute.Class() != mad.SubnetAdministration && p.delays[at.node] < to.Timeout
		if reached = reached && (p.queue == 0 || p.inFlightAll <= p.queue); !reached {
			p.timeouts++
			p.inFlightAll-- // a dropped packet takes no room
		}
		if p.failAfter > 0 && p.sent >= p.failAfter {
			err = &fs.PathError{Op: "write", Path: "umad0", Err: syscall.ENODEV}
		}
	})
	if !reached {
		time.Sleep(to.Timeout)
		return umad.ErrNoAnswer
	}
	defer p.locked(func() { p.inFlightAll-- })
	if info, probes := attribute.(*mad.NodeInfo); probes { // which cannot know whom it will reach
		time.Sleep(time.Millisecond + p.delays[at.node])
		*info = p.nodeInfo(at)
		return err
	}
	time.Sleep(p.delays[at.node])
	p.count(at.node, attribute)
	return cmp.Or(err, p.toyPort.Get(ctx, to, attribute, modifier))
}

func (p *touchyPort) count(node ib.GUID, attribute mad.Attribute) {
	switch a := attribute.(type) {
	case *mad.PerformanceInfo:
		if !p.noSums {
			a.Capabilities = 1 << 8
		}
	case *mad.PortCounters:
		p.locked(func() { p.counterQueries++ })
		for at, count := range p.symbols {
			if at.node == node && (at.port == a.Port || a.Port == mad.AllPorts && !p.noSums) {
				a.SymbolErrors += count
			}
		}
	}
}

func (*touchyPort) Nodes(context.Context, umad.Address) ([]mad.NodeRecord, error) {
	return nil, umad.ErrNoAnswer
}

func (*touchyPort) Links(context.Context, umad.Address) ([]mad.LinkRecord, error) {
	return nil, umad.ErrNoAnswer
}

func (p *touchyPort) sweep(t *testing.T, window int) (*subnet.Map, error) {
	t.Helper()
	return (&Sweeper{Window: window, Timeout: time.Second / 2}).sweepWith(t.Context(), p, subnet.Access{Number: 1, GUID: 1})
}

// sweepWhole wants all of the toy, with every counter read.
func (p *touchyPort) sweepWhole(t *testing.T, window int) *subnet.Graph {
	t.Helper()
	m, err := p.sweep(t, window)
	if err != nil || len(m.Nodes) != 20 || len(m.Links) != 20 || !m.IsComplete() {
		t.Fatalf("%+v, %v", m, err)
	}
	for end := range m.Ends() {
		if end.Errors == nil {
			t.Errorf("no counters at %v", end.PortID)
		}
	}
	return subnet.NewGraph(m)
}

func TestSweepPressesNoSwitch(t *testing.T) {
	for _, window := range []int{1, 5, 16} {
		synctest.Test(t, func(t *testing.T) {
			p := newTouchyPort()
			p.sweepWhole(t, window)
			if p.busiest != min(window, perNode) || p.busiestAll > window || p.busiestAll < min(window, 8) || p.timeouts > 0 {
				t.Errorf("window %d: %d at one switch, %d in all, %d timeouts", window, p.busiest, p.busiestAll, p.timeouts)
			}
		})
	}
}

func TestSweepBacksOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newTouchyPort()
		p.queue = 3
		if p.sweepWhole(t, 16); p.timeouts == 0 || p.timeouts > p.sent/3 {
			t.Errorf("%d dropped, and %d answered", p.timeouts, p.sent)
		}
	})
}

func TestSweepWaitsForASlowSwitch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newTouchyPort()
		p.delays = map[ib.GUID]time.Duration{103: 400 * time.Millisecond}
		if p.sweepWhole(t, 16); p.timeouts > 20 {
			t.Errorf("it has not learnt how slow the switch is: %d timeouts", p.timeouts)
		}
	})
}

func TestSweepReadsPortsOnlyWhereItMust(t *testing.T) {
	const hosts, switches, cablesOfASwitch = 16, 4, 6
	for noSums, want := range map[bool]int{false: hosts + switches + cablesOfASwitch, true: hosts + switches*cablesOfASwitch} {
		synctest.Test(t, func(t *testing.T) {
			p := newTouchyPort()
			p.noSums, p.symbols = noSums, map[socket]uint16{{102, 7}: 9}
			cable, _ := p.sweepWhole(t, 16).CableAt(subnet.PortID{GUID: 102, Port: 7})
			if p.counterQueries != want || cable.Near.Errors["symbol_error"] != 9 || len(cable.Far.Errors) > 0 {
				t.Errorf("%d queries, want %d; found %v and %v", p.counterQueries, want, cable.Near.Errors, cable.Far.Errors)
			}
		})
	}
}

func TestSweepBlamesNoNodeForItsOwnPort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newTouchyPort()
		p.failAfter = 30
		if m, err := p.sweep(t, 16); !errors.Is(err, syscall.ENODEV) {
			t.Errorf("%+v, %v", m, err)
		}
	})
}
