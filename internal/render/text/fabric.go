package text

import (
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// How much of each kind of finding a fabric's page shows, unless all is asked for.
const (
	mostAlarms   = 25
	mostNotes    = 3
	mostEvidence = 10
)

// fabric gives a short summary of a subnet, and then only what is wrong with it.
func (p *page) fabric(r *report.Fabric) {
	if len(r.Nodes) > 0 {
		p.census(r)
	}
	for findings := r.Findings; len(findings) > 0; {
		kind := findings[0]
		size := slices.IndexFunc(findings, func(f finding.Finding) bool { return f.ID != kind.ID || f.Severity != kind.Severity })
		if size < 0 {
			size = len(findings)
		}
		p.findingsOfOneKind(findings[:size])
		findings = findings[size:]
	}
	p.block()
	abridge(p, r.Ignored, mostEntries, "finding", func(m report.Mention) { p.mentions("ignored", cyan, []report.Mention{m}) })
	p.notChecked(r.NotChecked)
	p.conclusion(r.Common())
}

func (p *page) census(r *report.Fabric) {
	p.labelled("fabric", bold, 0, r.Census())
	if rates := render.RateCensus(r); rates != "" {
		p.labelled("rates", bold, 0, rates)
	}
	if len(r.SMs) > 0 {
		p.labelled("managers", bold, 0, words.Names(r.SMs, mostEntries, func(m subnet.SM) string {
			return fmt.Sprintf("%s (%s)", r.Name(m.Node), m.StateName())
		}))
	}
	if s := r.Sweep; s != nil {
		p.labelled("swept", bold, 0, fmt.Sprintf("%s, in %.2f s and %s", render.WhereAndWhen(s), s.Seconds, words.Count(s.Packets, "packet")))
	}
}

func (p *page) findingsOfOneKind(findings []finding.Finding) {
	first := findings[0]
	if !first.Alarms() && !p.Details {
		p.block()
		abridge(p, findings, mostNotes, "such note", func(f finding.Finding) {
			p.headline(f)
			p.list("", 2, f.Seen[:min(len(f.Seen), 1)])
		})
		return
	}
	var before finding.Finding
	abridge(p, findings, mostAlarms, "such finding", func(f finding.Finding) {
		if cut := len(f.Seen) - mostEvidence; cut > 1 && !p.Details {
			f.Seen, p.truncated = append(f.Seen[:mostEvidence:mostEvidence], "and "+words.Count(cut, "more line")), true
		}
		p.findingAfter(before, f)
		before = f
	})
}
