package discover

import (
	"errors"
	"fmt"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
	"github.com/ibdoctor/ibdoctor/umad/umadtest"
)

func (f *ring) sweep(t *testing.T, window int) (*subnet.Map, error) {
	t.Helper()
	s, from := &Sweeper{Window: window, Timeout: time.Second / 2}, subnet.Access{Number: 1, GUID: 1}
	client := f.Open(f.nodes[1], s.options(from))
	defer client.Close()
	return s.sweep(t.Context(), client, from)
}

// sweepAll requires the whole ring, with every counter read.
func (f *ring) sweepAll(t *testing.T, window int) *subnet.Graph {
	t.Helper()
	m, err := f.sweep(t, window)
	if err != nil || len(m.Nodes) != 20 || len(m.Links) != 20 || !m.IsComplete() || m.Sweep.Packets != f.Sent {
		t.Fatalf("%+v, %v", m, err)
	}
	for end := range m.Ends() {
		if end.Errors == nil {
			t.Errorf("no counters at %v", end.PortID)
		}
	}
	return subnet.NewGraph(m)
}

var oneMaster = map[ib.LID]ib.SMState{16: ib.Master}

func TestSweepKeepsToItsWindows(t *testing.T) {
	for _, window := range []int{1, 5, 16} {
		simulate(t, window, func(t *testing.T) {
			t.Helper()
			f := newRing(oneMaster)
			l := f.measure()
			f.sweepAll(t, window)
			const perHost, perSwitch = 4, 5 + 8 + 2 // with both ends of each cable of the ring crossed at once
			if l.perSwitch() != min(window, maxPerNode) || l.all.Max > window || l.all.Max < min(window, 8) || f.Sent > 1+16*perHost+4*perSwitch {
				t.Errorf("%d at one switch, %d in all, %d sent", l.perSwitch(), l.all.Max, f.Sent)
			}
		})
	}
}

func TestSweepReadsPortsSMsAndFDR10(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newRing(oneMaster)
		f.nodes[2].Info.DeviceID = 0x1003
		f.Intercept = func(r *umadtest.Request, _ *umadtest.Node) error {
			if _, vendor := r.Attribute.(*mad.VendorPortInfo); vendor {
				r.Data[15] = 1 // active
			}
			return nil
		}
		g := f.sweepAll(t, 16)
		down, _ := g.Node(103).Port(5)
		got := fmt.Sprint(len(g.Node(103).Ports), down, g.SMs[0].Name(), g.SMs[0].StateName(), g.Cables(2)[0].Speed, g.Cables(3)[0].Speed)
		if want := fmt.Sprint(8, subnet.Port{Number: 5, State: ib.Down, PhysicalState: ib.Polling}, "node16masterFDR10QDR"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestSweepBacksOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, dropped := newRing(oneMaster), 0
		var queue umadtest.Peak
		f.Intercept = func(r *umadtest.Request, _ *umadtest.Node) error {
			if queue.InFlight() == 3 {
				dropped++
				return umad.ErrNoAnswer
			}
			queue.Add(r)
			return nil
		}
		f.sweepAll(t, 16)
		if dropped == 0 || dropped > (f.Sent-dropped)/3 {
			t.Errorf("%d of %d dropped", dropped, f.Sent)
		}
	})
}

func TestSweepAdaptsToASlowSwitch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fast, slow := newRing(oneMaster), newRing(oneMaster)
		slow.nodes[103].Delay = 400 * time.Millisecond
		if extra := slow.sweepAll(t, 16).Sweep.Packets - fast.sweepAll(t, 16).Sweep.Packets; extra > 20 {
			t.Errorf("%d more packets than without a slow switch", extra)
		}
	})
}

func TestSweepReadsSinglePortsOnlyIfTheirSumIsNotZero(t *testing.T) {
	const hosts, switches, cablesOfASwitch = 16, 4, 6
	for allPortSelect, want := range map[bool]int{true: hosts + switches + cablesOfASwitch, false: hosts + switches*cablesOfASwitch} {
		simulate(t, allPortSelect, func(t *testing.T) {
			t.Helper()
			f, queries := newRing(oneMaster), 0
			f.nodes[102].Ports[7].Counters.SymbolErrors = 9
			f.Intercept = func(r *umadtest.Request, _ *umadtest.Node) error {
				if info, ok := r.Attribute.(*mad.PerformanceInfo); ok && !allPortSelect {
					info.Capabilities = 0
				} else if _, ok := r.Attribute.(*mad.PortCounters); ok {
					queries++
				}
				return nil
			}
			cable, _ := f.sweepAll(t, 16).CableAt(subnet.PortID{GUID: 102, Port: 7})
			if queries != want || cable.Near.Errors["symbol_error"] != 9 || len(cable.Far.Errors) > 0 {
				t.Errorf("%d queries, want %d; found %v and %v", queries, want, cable.Near.Errors, cable.Far.Errors)
			}
		})
	}
}

func TestSweepNamesASilentSwitchFromTheSA(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newRing(oneMaster)
		f.nodes[102].Silent = true
		m, err := f.sweep(t, 16)
		if err != nil || len(m.Silent) != 2 || !m.Sweep.SAResponded {
			t.Fatalf("%+v, %v", m, err)
		}
		if recorded := subnet.NewGraph(m.Recorded); len(recorded.Links) != 6 || recorded.Name(102) != "node102" {
			t.Errorf("recorded %+v", m.Recorded)
		}
	})
}

func TestSweepFailsWithTheLocalPort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newRing(oneMaster)
		f.Intercept = func(*umadtest.Request, *umadtest.Node) error {
			return map[bool]error{true: syscall.ENODEV}[f.Sent > 30]
		}
		if m, err := f.sweep(t, 16); !errors.Is(err, syscall.ENODEV) {
			t.Errorf("%+v, %v", m, err)
		}
	})
}
