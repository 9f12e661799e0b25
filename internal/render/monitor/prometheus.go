package monitor

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

const maxLabelBytes = 64

// Prometheus writes the verdicts of a run that has just ended, in the text format
// of node_exporter's textfile collector. Dashboards rely on the names and labels,
// and the collector needs the same help text in every file.
func Prometheus(w io.Writer, full report.Report) error {
	r := full.Common()
	statuses, findings, open := samples{}, samples{}, samples{}
	for _, status := range []verdict.Status{verdict.OK, verdict.Warning, verdict.Critical, verdict.Unknown} {
		statuses[labels("status", string(status))] = 0
	}
	statuses[labels("status", string(r.Status))] = 1
	for _, f := range slices.Concat(r.Findings, r.Unverified) { // an alert must not resolve while its check cannot be made
		findings[labels("affects", string(f.Affects), "id", string(f.ID), "severity", string(f.Severity), "subject", f.Subject.Name)]++
	}
	for _, n := range r.NotChecked {
		open[labels("id", string(n.ID))] = 1
	}
	_, err := io.WriteString(w,
		statuses.gauge("ibdoctor_status", "1 for the status of the last check, and 0 for the others.")+
			findings.gauge("ibdoctor_findings", "Findings of the last check. ibdoctor explain ID gives the causes and the fix.")+
			open.gauge("ibdoctor_not_checked", "1 for each check that the last run could not make.")+
			samples{"": time.Now().Unix()}.gauge("ibdoctor_last_run_timestamp_seconds", "When the last check ended, whatever its status."))
	return err
}

// samples are keyed by their labels as written, so no series can appear twice.
type samples map[string]int64

func (s samples) gauge(name, help string) string {
	if len(s) == 0 {
		return ""
	}
	var out strings.Builder
	fmt.Fprintf(&out, "# HELP %s %s\n# TYPE %[1]s gauge\n", name, help)
	for _, set := range slices.Sorted(maps.Keys(s)) {
		fmt.Fprintf(&out, "%s%s %d\n", name, set, s[set])
	}
	return out.String()
}

// labels takes names and values in turn.
func labels(pairs ...string) string {
	var written []string
	for pair := range slices.Chunk(pairs, 2) {
		value := words.Clip(render.Printable(pair[1]), maxLabelBytes)
		value = strings.ReplaceAll(strings.ReplaceAll(value, `\`, `\\`), `"`, `\"`)
		written = append(written, pair[0]+`="`+value+`"`)
	}
	return "{" + strings.Join(written, ",") + "}"
}
