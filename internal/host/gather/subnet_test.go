package gather

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
	"github.com/ibdoctor/ibdoctor/umad/umadtest"
)

// summarise lists the results of a port's queries.
func summarise(info host.SubnetInfo) string {
	var parts []string
	if neighbour, known := info.Neighbour.Get(); known {
		parts = append(parts, fmt.Sprint(neighbour.Description.Or(""), " at ", neighbour.Far.Or(subnet.CableEnd{}).Rate.Name()))
	}
	if probe, known := info.Probe.Get(); known {
		parts = append(parts, "SM "+subnet.SM{SMProbe: probe}.StateName())
	}
	if trace, known := info.Trace.Get(); known {
		parts = append(parts, fmt.Sprintf("cable silent %v, %d LIDs lost", trace.CableSilent, trace.LostLIDs()))
	}
	if found, known := info.Discovery.Get(); known {
		parts = append(parts, fmt.Sprintf("%d SMs, searched %v", len(found.SMs), found.Search.Known()))
	}
	if info.ExtendedErrors.Lacks(fact.Absent) {
		parts = append(parts, "no 64-bit counters")
	}
	return strings.Join(parts, "; ")
}

func TestSubnetQueries(t *testing.T) {
	check := Wants{SM: true, Neighbours: true, Errors: true, ExtendedErrors: true}
	for name, c := range map[string]struct {
		wants   Wants
		change  string // to the host
		silent  string
		want    string
		maxMADs int
	}{
		"healthy":           {check, "", "", "leaf at 4X QDR; SM master", 5},
		"saturated counter": {check, "counters/symbol_error = 65535", "", "leaf at 4X QDR; SM master; no 64-bit counters", 6},
		"SM unreachable":    {check, "", "sm", "leaf at 4X QDR; SM silent; cable silent false, 0 LIDs lost", 40},
		"leaf cut off":      {check, "", "spine", "leaf at 4X QDR; SM silent; cable silent false, 2 LIDs lost", 40},
		"cable silent":      {check, "", "leaf", "SM silent; cable silent true, 0 LIDs lost", 40},
		"all SMs":           {Wants{SM: true, SMDescription: true, AllSMs: true}, "", "", "SM master; 1 SMs, searched false", 4},
		"SA only":           {Wants{SM: true, Neighbours: true, SAOnly: true}, "", "", "SM master", 1},
		"no MADs":           {Wants{SM: true, NoMADs: true}, "", "", "", 0},
	} {
		root := written(t, `include healthy
			[sys/class/infiniband_mad/umad0]
			ibdev = mlx5_0
			port = 1
			[sys/class/infiniband/mlx5_0/ports/1]
			pkeys/0 = 0xffff
			`+c.change)
		t.Run(name, func(t *testing.T) {
			local, sm := umadtest.NewHCA(0x1a, "local"), umadtest.NewHCA(1, "sm")
			leaf, spine := umadtest.NewSwitch(2, "leaf", 4), umadtest.NewSwitch(3, "spine", 4)
			leaf.Connect(1, local, 1)
			leaf.Connect(2, spine, 1)
			spine.Connect(2, sm, 1)
			sm.SM = &mad.SMInfo{State: ib.Master}
			for _, n := range []*umadtest.Node{sm, leaf, spine} {
				n.Silent = n.Description == c.silent
			}
			var fabric umadtest.Fabric
			openUmad = func(_ string, options umad.Options) (*umad.Client, error) {
				if c.silent != "" { // a fake clock would stop while a query waits in a sync.Once
					options.Timeout = 40 * time.Millisecond
				}
				return fabric.Open(local, options), nil
			}
			defer func() { openUmad = umad.Open }()

			var last host.SubnetInfo
			run(t.Context(), job{Root: []byte(root), Live: true, Wants: c.wants, Deadline: time.Minute}, func(part host.Facts) {
				if info, ok := part.SubnetInfo["mlx5_0:1"]; ok {
					last = info
				}
			})
			if got := summarise(last); got != c.want || fabric.Sent > c.maxMADs {
				t.Errorf("got %q in %d MADs, want %q in at most %d", got, fabric.Sent, c.want, c.maxMADs)
			}
		})
	}
}
