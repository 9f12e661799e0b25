package monitor

import (
	"strings"
	"testing"
)

// One repeated series makes node_exporter log an error at every scrape.
func TestPrometheusRepeatsNoSeries(t *testing.T) {
	long := strings.Repeat("x", 100)
	r, other := reportOf(long+"1"), reportOf(long+"2")
	r.Findings, r.NotChecked = append(r.Findings, other.Findings...), append(r.NotChecked, other.NotChecked...)
	out := written(t, Prometheus, r)
	if strings.Count(out, "ibdoctor_findings{") != 1 || !strings.Contains(out, `x..."} 2`) || strings.Count(out, "ibdoctor_not_checked{") != 1 {
		t.Errorf("got:\n%s", out)
	}
}
