package text

import (
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/group"
	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// How much of each kind of finding a fabric's page shows without --all.
const (
	maxAlarms        = 25
	maxNotes         = 3
	maxEvidenceLines = 10
)

// fabric gives a short summary of a subnet, and then only what is wrong with it.
func (p *page) fabric(r *report.Fabric) {
	if len(r.Nodes) > 0 {
		p.fabricHeader(r)
	}
	for _, same := range group.By(r.Findings, func(f finding.Finding) string { return string(f.ID) + string(f.Severity) }) {
		p.findingsOfOneKind(same)
	}
	p.block()
	truncate(p, r.Ignored, maxEntries, "finding", func(m report.Mention) { p.mentions("ignored", cyan, m) })
	p.notChecked(r.NotChecked)
	p.conclusion(r.Common())
}

func (p *page) fabricHeader(r *report.Fabric) {
	p.labelled("fabric", bold, 0, r.Inventory())
	if rates := render.RateCounts(r); rates != "" {
		p.labelled("rates", bold, 0, rates)
	}
	if len(r.SMs) > 0 {
		p.labelled("SMs", bold, 0, words.Names(r.SMs, maxEntries, func(m subnet.SM) string {
			return render.WithLID(r.Name(m.Node), m.LID) + " " + m.StateName()
		}))
	}
	if s := r.Sweep; s != nil {
		mads := words.Count(s.Packets, "MAD")
		p.labelled("swept", bold, 0, fmt.Sprintf("%s, in %.2f s and %s", render.SweepOrigin(r), s.Seconds, mads))
	}
}

func (p *page) findingsOfOneKind(findings []finding.Finding) {
	first := findings[0]
	if !first.Alarms() && !p.Details {
		p.block()
		truncate(p, findings, maxNotes, "similar note", func(f finding.Finding) {
			p.headline(f)
			p.list("", plain, 2, f.Seen[:min(len(f.Seen), 1)])
		})
		return
	}
	var before finding.Finding
	truncate(p, findings, maxAlarms, "similar finding", func(f finding.Finding) {
		if cut := len(f.Seen) - maxEvidenceLines; cut > 1 && !p.Details {
			f.Seen = append(slices.Clone(f.Seen[:maxEvidenceLines]), "and "+words.Count(cut, "more line"))
			p.truncated = true
		}
		p.findingAfter(before, f)
		before = f
	})
}
