package monitor

import (
	"bufio"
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

// The longest subjects. A cable's has two node descriptions, of up to 64 bytes each.
const maxSubjectBytes, maxCableBytes = 64, 200

// Prometheus writes the verdicts of a run that has just ended, in the text format
// of node_exporter's textfile collector. Dashboards rely on the names and labels,
// and the collector needs the same help text in every file.
func Prometheus(w io.Writer, full report.Report) error {
	out := bufio.NewWriter(w)
	if fabric, isFabric := full.(*report.Fabric); isFabric { // a management node writes both files, whose series must differ
		writeVerdict(out, "ibdoctor_fabric_", maxCableBytes, full.Common())
		writeLinks(out, fabric)
	} else {
		writeVerdict(out, "ibdoctor_", maxSubjectBytes, full.Common())
	}
	return out.Flush()
}

func writeVerdict(w io.Writer, prefix string, maxSubject int, r *report.Envelope) {
	statuses, findings, open := samples{}, samples{}, samples{}
	for _, status := range []verdict.Status{verdict.OK, verdict.Warning, verdict.Critical, verdict.Unknown} {
		statuses[labels("status", string(status))] = 0
	}
	statuses[labels("status", string(r.Status))] = 1
	for _, f := range slices.Concat(r.Findings, r.Unverified) { // an alert must not resolve while its check cannot be made
		subject := words.Clip(render.Printable(f.Subject.Name), maxSubject)
		findings[labels("affects", string(f.Affects), "id", string(f.ID), "severity", string(f.Severity), "subject", subject)]++
	}
	for _, n := range r.NotChecked {
		open[labels("id", string(n.ID))] = 1
	}
	fmt.Fprint(w,
		statuses.gauge(prefix+"status", "1 for the status of the last check, and 0 for the others."),
		findings.gauge(prefix+"findings", "Findings of the last check. ibdoctor explain ID gives the causes and the fix."),
		open.gauge(prefix+"not_checked", "1 for each check that the last run could not make."),
		samples{"": time.Now().Unix()}.gauge(prefix+"last_run_timestamp_seconds", "When the last check ended, whatever its status."))
}

// samples are keyed by their labels as written, so no series can appear twice.
type samples map[string]int64

func (s samples) gauge(name, help string) string {
	if len(s) == 0 {
		return ""
	}
	var out strings.Builder
	writeHeading(&out, name, "gauge", help)
	for _, set := range slices.Sorted(maps.Keys(s)) {
		fmt.Fprintf(&out, "%s%s %d\n", name, set, s[set])
	}
	return out.String()
}

func writeHeading(w io.Writer, name, metricType, help string) {
	fmt.Fprintf(w, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, metricType)
}

// labels takes names and printable values in turn.
func labels(pairs ...string) string {
	var written []string
	for pair := range slices.Chunk(pairs, 2) {
		value := strings.ReplaceAll(strings.ReplaceAll(pair[1], `\`, `\\`), `"`, `\"`)
		written = append(written, pair[0]+`="`+value+`"`)
	}
	return "{" + strings.Join(written, ",") + "}"
}
