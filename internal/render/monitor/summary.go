package monitor

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// statusWord is the status, but marks a fault of the subnet, which draining the host would not help.
func statusWord(r *report.Envelope) string {
	if r.Status == verdict.Critical && !slices.ContainsFunc(r.Findings, finding.Finding.Drains) {
		return "subnet-critical"
	}
	return string(r.Status)
}

// summaryLine gives the reason for the status, not yet escaped, and then the ids of
// the other alarms and of the checks that were not made.
func summaryLine(r *report.Envelope) (main, rest string) {
	others, open := r.Alarms(), r.NotChecked
	notes := slices.DeleteFunc(slices.Clone(r.Findings), func(f finding.Finding) bool { return f.ID != render.NoAdapter })
	switch {
	case r.Status == verdict.OK:
		main = cmp.Or(r.Summary, "no fault found")
	case r.Status != verdict.Unknown && len(others) > 0:
		main, others = describeFirst(others)
	case len(notes) > 0 && len(r.Unverified) == 0: // it says that there is no adapter
		main, _ = describeFirst(notes)
	case len(open) > 0:
		at := mostImportantNotChecked(r)
		main, open = describeNotChecked(open[at]), slices.Delete(slices.Clone(open), at, at+1)
	default:
		main = "the check could not be completed"
	}
	rest = alsoIDs(others)
	ids := render.Distinct(open, func(n finding.NotChecked) string { return string(n.ID) })
	if len(ids) > 0 && r.Status != verdict.Critical {
		rest += "; not checked: " + strings.Join(ids, ", ")
	}
	return main, rest
}

func alsoIDs(others []finding.Finding) string {
	if len(others) == 0 {
		return ""
	}
	return finding.AlsoMark + render.Enumerate(render.Distinct(others, func(f finding.Finding) string { return string(f.ID) }))
}

// describeFirst describes the first finding together with those of the same kind, and returns the
// others. The id comes first, since sinfo -R shows only the start of a reason.
func describeFirst(findings []finding.Finding) (description string, others []finding.Finding) {
	first := findings[0]
	same, others := render.Partition(findings, func(f finding.Finding) bool {
		return f.ID == first.ID && f.Severity == first.Severity && (len(f.At) == 0 || f.Title == first.Title) // on a fabric, one id has several titles
	})
	subjects := render.Distinct(same, func(f finding.Finding) string { return f.Subject.Name })
	return onSubjects(string(first.ID), subjects) + ": " + first.Title, others
}

func describeNotChecked(n finding.NotChecked) string {
	if n.ID == finding.CheckInput {
		return n.Reason
	}
	return onSubjects(string(n.ID)+" not checked", render.NamesOf(n.Subjects)) + ": " + n.Reason
}

// mostImportantNotChecked prefers a required check, and then one that makes the status unknown.
func mostImportantNotChecked(r *report.Envelope) int {
	required := slices.IndexFunc(r.NotChecked, func(n finding.NotChecked) bool { return n.Required })
	if required >= 0 {
		return required
	}
	return max(slices.IndexFunc(r.NotChecked, func(n finding.NotChecked) bool { return n.Essential }), 0)
}

func portsUnchecked(r *report.Envelope) bool {
	return slices.ContainsFunc(r.NotChecked, func(n finding.NotChecked) bool { return n.ID == finding.CheckPorts })
}

func onSubjects(what string, subjects []string) string {
	if len(subjects) == 0 {
		return what
	}
	return what + " on " + render.Enumerate(subjects)
}
