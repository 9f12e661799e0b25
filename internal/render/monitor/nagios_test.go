package monitor

import (
	"slices"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

func TestNagiosSaysWhatDidNotFit(t *testing.T) {
	r := reportOf(strings.Repeat("long ", 100))
	r.Findings = slices.Repeat(r.Findings, 50)
	if out := written(t, Nagios, r); len(out) > 4096 || !strings.Contains(out, " critical=50;") || !strings.Contains(out, " more lines left out") {
		t.Errorf("got %d bytes:\n%s", len(out), out)
	}
}

func TestNagiosCountsOnlyTheHostsOwnPorts(t *testing.T) {
	active, rateless := report.Port{State: "Active", RateGbps: new(2.5)}, report.Port{State: "Active"}
	for want, ports := range map[string][]report.Port{
		"ports_active=2;;;0;3 active_gbps=5;;;0\n": {active, active, {State: "Down", RateGbps: new(10.0)}},
		"ports_active=2;;;0;2 active_gbps=U;;;0\n": {active, rateless},
	} {
		r := &report.Host{Envelope: report.Envelope{Status: verdict.OK}}
		r.Adapters = []report.Adapter{{Ports: ports}, {Role: "spare", Ports: []report.Port{active}}}
		if out := written(t, Nagios, r); !strings.HasSuffix(out, want) {
			t.Errorf("got %q, want %q", out, want)
		}
	}
}
