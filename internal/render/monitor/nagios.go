package monitor

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

const (
	maxSummaryBytes = 79 // what the guidelines ask for, so that it fits on a pager
	maxDetailBytes  = 400
	maxNagiosBytes  = 4000 // Nagios 3 reads no more than 4 KB
)

// Nagios writes a report as the Monitoring Plugins guidelines lay it out: a
// summary and performance data on the first line, and the details below.
func Nagios(w io.Writer, full report.Report) error {
	r := full.Common()
	sizes, command := portData(r, dataPorts(full)), "status on the host"
	if fabric, isFabric := full.(*report.Fabric); isFabric {
		sizes, command = fabricData(fabric), "fabric"
	}
	main, rest := summaryLine(r)
	summary := "IB " + strings.ToUpper(string(r.Status)) + ": " + render.Nagios(render.OneLine(main)) + rest
	out := words.Clip(summary, maxSummaryBytes) + " | " + countsOf(r) + " " + sizes + "\n"
	details := nagiosDetails(r)
	for i, detail := range details {
		if len(out) > maxNagiosBytes-2*maxDetailBytes { // keep room for a detail and for this line
			out += words.Count(len(details)-i, "more line") + " left out: run ibdoctor " + command + "\n"
			break
		}
		out += words.Clip(render.Nagios(detail), maxDetailBytes) + "\n"
	}
	_, err := io.WriteString(w, out)
	return err
}

// nagiosDetails leaves the fixes to explain: an escaped pipeline could not be pasted.
func nagiosDetails(r *report.Envelope) []string {
	var lines []string
	found := r.Alarms()
	for _, f := range found {
		description, _ := describeFirst([]finding.Finding{f})
		if f.Affects == finding.Subnet && len(f.At) == 0 {
			description += " (affects the whole subnet)"
		}
		lines = append(lines, string(f.Severity)+": "+description)
		for _, seen := range f.Seen {
			lines = append(lines, "  seen: "+seen)
		}
	}
	for _, open := range r.NotChecked {
		lines = append(lines, describeNotChecked(open))
	}
	if len(found) > 0 {
		lines = append(lines, "causes and fix: ibdoctor explain "+string(found[0].ID))
	}
	return lines
}

// unknown is a value of the performance data. That always has the same labels in the same order, as an RRD file needs.
const unknown = "U"

func countsOf(r *report.Envelope) string {
	count := func(severity finding.Severity) string {
		n := len(slices.DeleteFunc(r.Alarms(), func(f finding.Finding) bool { return f.Severity != severity }))
		if n == 0 && r.Status == verdict.Unknown {
			return unknown
		}
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("critical=%s;;0;0 warning=%s;0;;0 not_checked=%d;;;0", count(finding.Critical), count(finding.Warning), len(r.NotChecked))
}

func fabricData(r *report.Fabric) string {
	switches, links, isWhole := 0, 0, len(r.Subnets) > 0
	for _, g := range r.Subnets {
		switches, isWhole = switches+len(slices.Collect(g.Switches())), isWhole && g.Finished()
		for i := range g.Links {
			if g.Links[i].IsUsable() {
				links++
			}
		}
	}
	if !isWhole {
		return fmt.Sprintf("switches=%s;;;0 links_active=%[1]s;;;0", unknown)
	}
	return fmt.Sprintf("switches=%d;;;0 links_active=%d;;;0", switches, links)
}

func portData(r *report.Envelope, ports []report.Port) string {
	active, limit, gbps := unknown, "", unknown
	if len(ports) > 0 && !portsUnchecked(r) {
		limit = ";" + strconv.Itoa(len(ports))
		ports = slices.DeleteFunc(ports, func(p report.Port) bool {
			return p.State != ib.Active.String() && p.State != ib.ActiveDefer.String()
		})
		active = strconv.Itoa(len(ports))
		if sum, known := totalRate(ports); known {
			gbps = strconv.FormatFloat(sum, 'f', -1, 64)
		}
	}
	return fmt.Sprintf("ports_active=%s;;;0%s active_gbps=%s;;;0", active, limit, gbps)
}

func dataPorts(full report.Report) (ports []report.Port) {
	if r, ok := full.(*report.Host); ok {
		for _, a := range r.Adapters {
			if a.Role == host.DataRole {
				ports = append(ports, a.Ports...)
			}
		}
	}
	return ports
}

func totalRate(ports []report.Port) (gbps float64, known bool) {
	for _, port := range ports {
		if port.RateGbps == nil {
			return 0, false
		}
		gbps += *port.RateGbps
	}
	return gbps, true
}
