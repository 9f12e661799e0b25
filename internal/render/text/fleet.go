package text

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/fleet"
	"github.com/ibdoctor/ibdoctor/internal/fleet/hostlist"
	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// How much of each list a page shows, unless all is asked for.
const (
	mostCases      = 3
	mostRangeLines = 6
)

func (p *page) fleet(r *fleet.Result) {
	p.listing(r.Images)
	p.targets(r.Targets, len(r.Images) > 1)
	p.hardware(r.Hardware)
	p.fleetFindings(r.Findings, finding.Critical)
	p.unknownHosts(r.NotChecked)
	p.fleetFindings(r.Findings, finding.Warning)
	p.fleetFindings(r.Findings, finding.Note)
	p.ignoredFindings(r.Ignored)
	p.openQuestions(r.NotChecked)
	p.conclusion(r.Common())
}

// hosts breaks a range only after a comma, and adds nothing inside it.
func (p *page) hosts(label string, s style, set hostlist.Set) {
	var lines []string
	start, end, column := 0, 0, margin
	for part := range strings.SplitAfterSeq(set.Hosts, ",") {
		if end > 0 && !p.fits(column+width(part)) {
			lines = append(lines, set.Hosts[start:end])
			start, column = end, margin
		}
		end, column = end+len(part), column+width(part)
	}
	lines = append(lines, set.Hosts[start:])
	if len(lines) > mostRangeLines && !p.Details {
		lines, p.truncated = append(lines[:mostRangeLines-1], "..."), true
	}
	if set.Count > 1 {
		lines[len(lines)-1] += " (" + strconv.Itoa(set.Count) + ")"
	}
	for _, line := range lines {
		p.labelled(label, s, 0, line)
		label = ""
	}
}

func (p *page) hardware(kinds []fleet.Hardware) {
	var rows [][]string
	for _, kind := range kinds {
		rows = append(rows, []string{strconv.Itoa(kind.Count), kind.Adapters, kind.Hosts})
	}
	if len(rows) > mostEntries && !p.Details {
		rows, p.truncated = append(rows[:mostEntries-1], []string{"", words.Count(len(rows)-mostEntries+1, "more kind"), ""}), true
	}
	for _, row := range rows { // so that the table need not cut a long one a letter at a time
		row[1], row[2] = shorten(row[1], p.Width), shorten(row[2], p.Width)
	}
	p.table([]string{"HOSTS", "ADAPTERS", "NAMES"}, rows)
}

func (p *page) fleetFindings(all []fleet.Finding, severity finding.Severity) {
	findings := slices.DeleteFunc(slices.Clone(all), func(f fleet.Finding) bool { return f.Severity != severity })
	if severity == finding.Note && !p.Details {
		p.block()
		abridge(p, findings, mostEntries, "note", p.briefFinding)
		return
	}
	for _, f := range findings {
		p.block()
		p.briefFinding(f)
		p.explanation(f.Why, f.Causes)
		p.steps(f.Fix)
		if f.Example != "" {
			p.labelled("", plain, 0, "That is the advice for "+f.Example+"; ibdoctor status on a host gives its own.")
		}
		p.labelled("more", plain, 0, "ibdoctor explain "+string(f.ID))
	}
}

func (p *page) briefFinding(f fleet.Finding) {
	p.labelled(string(f.Severity), severityStyles[f.Severity], 0, f.Title)
	p.hosts("hosts", plain, hostlist.Set{Hosts: f.Subject.Name, Count: f.Count})
	if len(f.Seen) > 0 || f.Alarms() || p.Details {
		label, named := "seen", f.Subject.Name
		abridge(p, f.Cases, mostCases, "case", func(c fleet.Case) {
			if c.Hosts != named {
				p.hosts("on", plain, c.Set)
				label, named = "", c.Hosts
			}
			p.evidence(label, c)
			label = ""
		})
	}
}

func (p *page) ignoredFindings(ignored []fleet.Ignored) {
	p.block()
	abridge(p, ignored, mostEntries, "ignored finding", func(f fleet.Ignored) {
		p.mentions("ignored", cyan, []report.Mention{{ID: f.ID, Title: f.Title}})
		p.hosts("hosts", plain, hostlist.Set{Hosts: f.Subject, Count: f.Count})
	})
}

func (p *page) evidence(label string, c fleet.Case) {
	lines := slices.Clone(c.Seen)
	switch subjects := p.names(c.Subjects); {
	case subjects == "":
	case len(lines) == 0:
		lines = []string{subjects}
	default:
		lines[0] = subjects + ": " + lines[0]
	}
	p.list(label, 2, lines)
}

func (p *page) names(names []string) string {
	if p.Details {
		return strings.Join(names, ", ")
	}
	return render.Enumerate(names)
}

func isUnknownHost(n fleet.NotChecked) bool { return n.ID == fleet.CheckHost }

func (p *page) unknownHosts(open []fleet.NotChecked) {
	p.block()
	open = slices.DeleteFunc(slices.Clone(open), func(n fleet.NotChecked) bool { return !isUnknownHost(n) })
	abridge(p, open, mostEntries, "reason", func(n fleet.NotChecked) {
		p.hosts(string(verdict.Unknown), statusStyles[verdict.Unknown], hostlist.Set{Hosts: n.Subjects[0].Name, Count: n.Count})
		p.labelled("", plain, 0, n.Reason)
	})
}

// openQuestions gives one entry to those that stayed open on the same hosts for one reason.
func (p *page) openQuestions(open []fleet.NotChecked) {
	type cause struct{ reason, hosts string }
	var groups [][]fleet.NotChecked
	places := map[cause]int{}
	for _, n := range slices.DeleteFunc(slices.Clone(open), isUnknownHost) {
		c := cause{n.Reason, strings.Join(render.NamesOf(n.Subjects), "")}
		if _, known := places[c]; !known {
			places[c], groups = len(groups), append(groups, nil)
		}
		groups[places[c]] = append(groups[places[c]], n)
	}
	p.block()
	abridge(p, groups, mostEntries, "question", func(group []fleet.NotChecked) {
		var questions []finding.NotChecked
		for _, n := range group {
			questions = append(questions, finding.NotChecked{ID: n.ID, Reason: n.Reason, Required: n.Required})
		}
		words := page{View: p.View} // on a page of their own, so that they start no block
		words.notChecked(questions)
		p.line(strings.TrimSuffix(words.text.String(), "\n"))
		if first := group[0]; first.Count > 0 {
			p.hosts("hosts", plain, hostlist.Set{Hosts: first.Subjects[0].Name, Count: first.Count})
		}
		p.steps(group[0].Fix)
	})
}
