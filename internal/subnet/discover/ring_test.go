package discover

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
	"github.com/ibdoctor/ibdoctor/umad/umadtest"
)

// A ring has the switches 101 to 104, each with four of the hosts 1 to 16. A node's number is its GUID and its LID.
// It shows what the lab cannot: M_Keys, planes, and the load on a switch.
type ring struct {
	umadtest.Fabric
	nodes map[ib.LID]*umadtest.Node
}

func newRing(sms map[ib.LID]ib.SMState) *ring {
	f := &ring{Fabric: umadtest.Fabric{SMLID: 16}, nodes: map[ib.LID]*umadtest.Node{}}
	for lid := ib.LID(101); lid <= 104; lid++ {
		f.nodes[lid] = umadtest.NewSwitch(lid, fmt.Sprintf("node%d", lid), 8)
	}
	for i := range ib.LID(16) {
		f.nodes[i+1] = umadtest.NewHCA(i+1, fmt.Sprintf("node%d", i+1))
		f.nodes[101+i/4].Connect(uint8(1+i%4), f.nodes[i+1], 1)
		f.nodes[101+i/4].Connect(7, f.nodes[101+(i/4+1)%4], 8)
	}
	for lid, n := range f.nodes {
		n.Delay = time.Millisecond
		if state, runs := sms[lid]; runs {
			n.SM = &mad.SMInfo{State: state}
		}
	}
	return f
}

// open returns a client whose requests time out after two seconds in all.
func (f *ring) open(t *testing.T, host ib.LID) *umad.Client {
	t.Helper()
	client := f.Open(f.nodes[host], umad.Options{Timeout: 2 * time.Second, Tries: 1, Window: probeWindow})
	t.Cleanup(func() { client.Close() })
	return client
}

// drop loses every request of the given classes.
func (f *ring) drop(classes ...mad.Class) {
	f.Intercept = func(r *umadtest.Request, _ *umadtest.Node) error {
		if slices.Contains(classes, r.Class) {
			return umad.ErrNoAnswer
		}
		return nil
	}
}

// A load is the most requests that were in flight at once: in all, and to one switch.
type load struct {
	all      umadtest.Peak
	switches [4]umadtest.Peak
}

// measure leaves NodeInfo out of a switch's load, since its sender cannot know which node it will reach.
func (f *ring) measure() *load {
	l := &load{}
	f.Intercept = func(r *umadtest.Request, at *umadtest.Node) error {
		l.all.Add(r)
		if _, crossing := r.Attribute.(*mad.NodeInfo); at.LID > 100 && !crossing {
			l.switches[at.LID-101].Add(r)
		}
		return nil
	}
	return l
}

func (l *load) perSwitch() (peak int) {
	for _, p := range l.switches {
		peak = max(peak, p.Max)
	}
	return peak
}

func defaultPKey() (uint16, error) { return 0, nil }

// simulate runs a subtest with a fake clock.
func simulate(t *testing.T, name any, test func(*testing.T)) {
	t.Helper()
	t.Run(fmt.Sprint(name), func(t *testing.T) { synctest.Test(t, test) })
}
