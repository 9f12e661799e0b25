package monitor

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/report"
)

func prometheusNow(w io.Writer, r *report.Report) error { return Prometheus(w, r, time.Now()) }

// One repeated series makes node_exporter log an error at every scrape.
func TestPrometheusRepeatsNoSeries(t *testing.T) {
	long := strings.Repeat("x", 100)
	r, other := reportOf(long+"1"), reportOf(long+"2")
	r.Findings, r.NotChecked = append(r.Findings, other.Findings...), append(r.NotChecked, other.NotChecked...)
	out := written(t, prometheusNow, r)
	if strings.Count(out, "ibdoctor_findings{") != 1 || !strings.Contains(out, `x..."} 2`) || strings.Count(out, "ibdoctor_not_checked{") != 1 {
		t.Errorf("got:\n%s", out)
	}
}
