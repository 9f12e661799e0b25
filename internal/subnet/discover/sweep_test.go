package discover

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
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
	found := f.sweepFrom(t, &Sweeper{Window: window, Timeout: time.Second / 2}, ib.DefaultFull, 1)[0]
	return found.Map, found.Err
}

func (f *ring) sweepFrom(t *testing.T, s *Sweeper, key ib.PKey, hosts ...ib.GUID) []Outcome {
	t.Helper()
	var ports []Port
	for _, guid := range hosts {
		ports = append(ports, Port{Access: subnet.Access{Number: 1, GUID: guid, PKey: key}})
	}
	return s.sweepAll(t.Context(), ports, func(from Port) (*umad.Client, error) {
		return f.Open(f.nodes[ib.LID(from.GUID)], s.options(from.Access)), nil
	})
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
		slow.nodes[103].Delay = 450 * time.Millisecond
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

// serveInOrder makes a switch take a fixed time for each SMP, and drop those that find four before them.
func (f *ring) serveInOrder(lid ib.LID, each time.Duration) (dropped *int) {
	dropped = new(int)
	var busyUntil time.Time
	f.Intercept = func(r *umadtest.Request, at *umadtest.Node) error {
		wait := max(time.Until(busyUntil), 0) + each
		switch {
		case at.LID != lid || r.Class != mad.DirectedRoute:
		case wait > 4*each:
			*dropped++
			return umad.ErrNoAnswer
		default:
			r.Delay, busyUntil = wait, time.Now().Add(wait)
		}
		return nil
	}
	return dropped
}

func TestSweepDoesNotOverrunASwitchBehindParallelCables(t *testing.T) {
	for _, each := range []time.Duration{5 * time.Millisecond, 25 * time.Millisecond, 80 * time.Millisecond} {
		simulate(t, each, func(t *testing.T) {
			t.Helper()
			host, near, far := umadtest.NewHCA(1, "host"), umadtest.NewSwitch(101, "near", 9), umadtest.NewSwitch(102, "far", 8)
			f := &ring{nodes: map[ib.LID]*umadtest.Node{1: host}}
			near.Connect(9, host, 1)
			for port := range uint8(8) {
				near.Connect(1+port, far, 1+port)
			}
			dropped := f.serveInOrder(102, each)
			if m, err := f.sweep(t, 16); err != nil || len(m.Links) != 9 || !m.IsComplete() || *dropped > 0 {
				t.Errorf("%d dropped: %+v, %v", *dropped, m, err)
			}
		})
	}
}

func TestSweepWaitsAsLongAsOpenSM(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newRing(oneMaster)
		for _, lid := range []ib.LID{2, 3, 5, 6, 7, 9, 10, 11} { // enough to shorten the last timeout
			f.nodes[lid].Silent = true
		}
		f.nodes[12].Delay = 799 * time.Millisecond
		if m, err := f.sweep(t, 4); err != nil || len(m.Silent) != 8 || m.CountSilent() != 8 || !subnet.NewGraph(m).Has(12) {
			t.Errorf("%+v, %v", m, err)
		}
	})
}

func TestSweepLocatesLoss(t *testing.T) {
	crosses := func(r *umadtest.Request, path ...uint8) bool {
		return len(r.Path) >= len(path) && slices.Equal(r.Path[:len(path)], path)
	}
	for name, c := range map[string]struct {
		loses func(*umadtest.Request, *umadtest.Node) bool
		want  string // a cable may be probed in either direction
	}{
		"a trunk":        {func(r *umadtest.Request, _ *umadtest.Node) bool { return crosses(r, 1, 7) || crosses(r, 1, 8, 8, 8, 8) }, "[101:7] [102:8]"},
		"a host's cable": {func(_ *umadtest.Request, at *umadtest.Node) bool { return at.LID == 6 }, "[6:1]"},
		"a switch":       {func(_ *umadtest.Request, at *umadtest.Node) bool { return at.LID == 103 }, "[103:7 103:8]"},
		"the own cable":  {func(_ *umadtest.Request, at *umadtest.Node) bool { return at.LID != 1 }, "[101:1]"},
		"this host":      {func(*umadtest.Request, *umadtest.Node) bool { return true }, "[local]"},
	} {
		simulate(t, name, func(t *testing.T) {
			t.Helper()
			f, affected := newRing(oneMaster), 0
			f.Intercept = func(r *umadtest.Request, at *umadtest.Node) error {
				if c.loses(r, at) {
					affected++
					return map[bool]error{true: umad.ErrNoAnswer}[affected%3 == 1]
				}
				return nil
			}
			m, err := f.sweep(t, 16)
			if err != nil || !m.IsComplete() {
				t.Fatalf("%+v, %v", m, err)
			}
			var lossy []string
			for end := range m.Ends() {
				if end.Probes.Lossy() {
					lossy = append(lossy, fmt.Sprintf("%d:%d", uint64(end.GUID), end.Port))
				}
			}
			if m.Sweep.Probes.Lossy() {
				lossy = append(lossy, "local")
			}
			if slices.Sort(lossy); !strings.Contains(c.want, fmt.Sprint(lossy)) {
				t.Errorf("got %v, want %s", lossy, c.want)
			}
		})
	}
}

func TestUniformLossIsBlamedOnNoCableOrSwitch(t *testing.T) {
	for seed := range uint64(100) {
		simulate(t, seed, func(t *testing.T) {
			t.Helper()
			f, random, loss := newRing(oneMaster), rand.New(rand.NewPCG(seed, 0)), 0.02+float64(seed%10)*0.03
			f.Intercept = func(*umadtest.Request, *umadtest.Node) error {
				return map[bool]error{true: umad.ErrNoAnswer}[random.Float64() < loss]
			}
			m, err := f.sweep(t, 1) // so that the order of the requests follows from the seed
			if err != nil || !m.IsComplete() {
				t.Fatalf("at a loss of %.2f: %+v, %v", loss, m, err)
			}
			for end := range m.Ends() {
				if end.Probes.Lossy() {
					t.Errorf("at a loss of %.2f, %v is blamed", loss, end.PortID)
				}
			}
		})
	}
}

func TestSweepUsesEachPathsSL(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, queries := newRing(oneMaster), 0
		f.Intercept = func(r *umadtest.Request, _ *umadtest.Node) error {
			if paths, ok := r.Attribute.(*umadtest.Table[mad.PathRecord]); ok {
				for lid := range f.nodes {
					paths.Records = append(paths.Records, mad.PathRecord{DestinationLID: lid, ServiceLevel: uint8(lid % 8)})
				}
			} else if r.Class == mad.Performance && r.ServiceLevel == uint8(r.LID%8) {
				queries++
			} else if r.Class == mad.Performance {
				t.Errorf("LID %d was queried on SL %d", r.LID, r.ServiceLevel)
			}
			return nil
		}
		if g := f.sweepAll(t, 16); g.Sweep.DefaultSL || queries == 0 {
			t.Errorf("%+v after %d queries", g.Sweep, queries)
		}
		if g := newRing(nil).sweepAll(t, 16); !g.Sweep.DefaultSL {
			t.Errorf("without an SA: %+v", g.Sweep)
		}
	})
}

func TestSweepCoversEachSubnetOnceAndSamplesThemTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, start := newRing(oneMaster), time.Now()
		f.nodes[101].Disconnect(7)
		f.nodes[101].Disconnect(8)
		found := f.sweepFrom(t, &Sweeper{Window: 16, Timeout: time.Second / 2, Sample: time.Minute}, ib.DefaultFull, 1, 2, 5, 16)
		if len(found) != 2 || len(found[0].Map.Nodes) != 5 || len(found[1].Map.Nodes) != 15 || time.Since(start) > 70*time.Second {
			t.Errorf("after %s: %+v", time.Since(start), found)
		}
	})
}

// The second function of a Socket Direct HCA has a GUID that no SMP shows.
func TestAPortThatIsNotOnItsSubnetsMapDoesNotSweepItAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, s := newRing(oneMaster), &Sweeper{Window: 16, Timeout: time.Second / 2}
		ports := []Port{{Access: subnet.Access{Number: 1, GUID: 1}}, {Access: subnet.Access{Number: 1, GUID: 999}}}
		found := s.sweepAll(t.Context(), ports, func(from Port) (*umad.Client, error) { return f.Open(f.nodes[1], s.options(from.Access)), nil })
		if len(found) != 2 || len(found[0].Map.Nodes) != 20 || len(found[1].Map.Nodes) != 2 {
			t.Errorf("%+v", found)
		}
	})
}
