package recognise

import (
	"cmp"
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/health"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
	"github.com/ibdoctor/ibdoctor/internal/logs/explain"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/subnet/cabling"
)

// Diagnose judges all that a text holds, by the rules of status, fabric and the log's catalogue.
// Its question is whether the text shows a fault, so one alarm answers it, whatever else is unread.
func (t *Text) Diagnose(site policy.Policy) finding.Result {
	var tools finding.Result
	for _, facts := range t.Hosts {
		tools.Merge(diagnoseHost(facts, site, len(t.Hosts) > 1))
	}
	tools.Findings = append(tools.Findings, health.CompareHosts(t.Hosts, tools.Findings)...)
	if t.isCopy && t.Lines == 0 && !slices.Contains(tools.Completed, finding.CheckPorts) {
		tools.Fail(finding.CheckInput, finding.Subject{}, "this copy of a host has neither a kernel log nor the state of any port")
	}
	if t.Subnet != nil {
		tools.Merge(cabling.DiagnoseExcerpt(t.Subnet, site))
	}
	for _, err := range t.refusals {
		tools.Fail(finding.CheckInput, finding.Subject{}, "the text has a tool's output, but "+err.Error())
	}
	log := t.Log.Result(hasAlarm(tools))
	if hasAlarm(tools) || hasAlarm(log) {
		for i := range tools.NotChecked {
			tools.NotChecked[i].Essential = false
		}
	}
	// The rules for a host repeat the log's faults, or lower them to notes by their age.
	tools.Findings = slices.DeleteFunc(tools.Findings, func(f finding.Finding) bool {
		return slices.ContainsFunc(log.Findings, func(logged finding.Finding) bool {
			return f.ID == logged.ID && sameFault(f, logged) && logged.Severity.Rank() > f.Severity.Rank()
		})
	})
	log.Findings = Unreported(log.Findings, tools.Findings)
	tools.NotChecked = slices.DeleteFunc(tools.NotChecked, func(open finding.NotChecked) bool {
		return open.ID == finding.CheckLog && !open.NotInCopy
	})
	tools.Merge(log)
	tools.Complete(explain.CheckLog)
	return tools
}

func hasAlarm(r finding.Result) bool { return slices.ContainsFunc(r.Findings, finding.Finding.Alarms) }

// diagnoseHost puts the host's name before each subject if there are others, since their devices have the same names.
func diagnoseHost(facts *host.Facts, site policy.Policy, named bool) finding.Result {
	result := health.Diagnose(health.Site{Policy: site}, facts, facts.Adapters())
	if !named {
		return result
	}
	for i, f := range result.Findings {
		result.Findings[i].Subject = health.OnHost(facts.Name, f.Subject)
	}
	return result
}

// Unreported returns the findings that are not among those already reported.
func Unreported(findings, reported []finding.Finding) []finding.Finding {
	byID := map[finding.ID][]finding.Finding{}
	for _, f := range reported {
		byID[faultOf(f)] = append(byID[faultOf(f)], f)
	}
	return slices.DeleteFunc(findings, func(f finding.Finding) bool {
		return slices.ContainsFunc(byID[faultOf(f)], func(other finding.Finding) bool { return sameFault(f, other) })
	})
}

const unanswered finding.ID = "query-unanswered"

// byRules gives the id under which the rules report a fault that a log can show too.
var byRules = map[finding.ID]finding.ID{catalog.LinkLimited.ID: "pcie-degraded", unanswered: "neighbour-silent"}

func faultOf(f finding.Finding) finding.ID { return cmp.Or(byRules[f.ID], f.ID) }

// sameFault allows for a log that names an HCA by its PCI address, while other tools name its RDMA device.
// The subject of an unanswered query is the tool that sent it.
func sameFault(a, b finding.Finding) bool {
	sameSubject := a.Subject.Overlaps(b.Subject) || a.Subject.PCI == b.Subject.Name || a.Subject.Name == b.Subject.PCI
	return faultOf(a) == faultOf(b) && (sameSubject || a.ID == unanswered || b.ID == unanswered)
}
