package text

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/group"
	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/cabling"
	"github.com/ibdoctor/ibdoctor/internal/subnet/plan"
	"github.com/ibdoctor/ibdoctor/internal/subnet/routing"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// How much of each kind of finding a fabric's page shows without --all.
const (
	maxAlarms        = 25
	maxNotes         = 3
	maxEvidenceLines = 10
	maxFlows         = 5
)

// minShownLoad leaves out the links that carry little more than the sweep's own MADs.
const minShownLoad = 0.001

// fabric gives a short summary of a subnet, and then only what is wrong with it.
func (p *page) fabric(r *report.Fabric) {
	findings := r.Findings
	if !p.AlarmsOnly {
		for _, g := range r.Subnets {
			p.block()
			p.subnetHeader(g)
		}
		p.routeTotals(r.Routes)
		p.planTotals(r.Plan)
		p.flows("BUSIEST", slices.DeleteFunc(slices.Clone(r.Busiest), func(f report.Flow) bool { return f.Load < minShownLoad }))
		p.flows("MOST WAITING", r.Congested)
	} else if !p.Details {
		findings = slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool { return !cabling.IsTracked(f) })
	}
	for _, same := range group.By(findings, func(f finding.Finding) string { return string(f.ID) + string(f.Severity) }) {
		p.findingsOfOneKind(same)
	}
	p.block()
	list := func(label string, s style, mentions []report.Mention) {
		truncate(p, mentions, maxEntries, "finding", func(m report.Mention) { p.mentions(label, s, m) })
	}
	p.mentions("cleared", green, r.Cleared...)
	p.mentions("accepted", green, r.Accepted...)
	list("still", yellow, r.Unchanged)
	list("ignored", cyan, r.Ignored)
	p.notChecked(r.NotChecked)
	p.conclusion(r.Common())
}

func (p *page) subnetHeader(g *subnet.Graph) {
	p.labelled("fabric", bold, 0, report.Inventory(g))
	if rates := render.RateCounts(g); rates != "" {
		p.labelled("rates", bold, 0, rates)
	}
	if len(g.SMs) > 0 {
		p.labelled("SMs", bold, 0, words.Names(g.SMs, maxEntries, func(m subnet.SM) string {
			return render.WithLID(g.Name(m.Node), m.LID) + " " + m.StateName()
		}))
	}
	if worst := render.WorstBER(g); worst != "" {
		p.labelled("BER", bold, 0, worst)
	}
	if g.Job != nil {
		p.labelled("hosts", bold, 0, describeJob(g))
	}
	if g.Sweep == nil {
		return
	}
	if g.IsFromIBDiagnet() || g.Sweep.Packets == 0 {
		p.labelled("swept", bold, 0, render.SweepOrigin(g))
		return
	}
	mads := words.Count(g.Sweep.Packets, "MAD")
	p.labelled("swept", bold, 0, fmt.Sprintf("%s, in %.2f s and %s", render.SweepOrigin(g), g.Sweep.Seconds, mads))
	if g.Sweep.DefaultSL {
		p.labelled("", plain, 0, "the SA gave no paths, so the counters were read on SL 0")
	}
}

func describeJob(g *subnet.Graph) string {
	onlyShort := 0
	for _, exit := range g.Job.Exits {
		if exit.Pairs == 0 && g.IsSwitch(exit.GUID) {
			if c, cabled := g.CableAt(exit.PortID); cabled && g.IsSwitch(c.Far.GUID) {
				onlyShort++
			}
		}
	}
	text := words.Count(len(g.PortsOfHosts(g.Job.Hosts)), "HCA port")
	if onlyShort > 0 && g.HasTables() {
		text += fmt.Sprintf("; besides their static routes, adaptive routing may use %s", words.Count(onlyShort, "switch port"))
	}
	return text
}

func (p *page) routeTotals(t *routing.Totals) {
	if t == nil || t.Pairs == 0 {
		return
	}
	text := fmt.Sprintf("%s of HCA ports, of which %s unreachable", words.Count(t.Pairs, "pair"), cmp.Or(nonZero(t.Unreachable), "none"))
	if t.NotChecked > 0 {
		text += " and " + words.Thousands(t.NotChecked) + " not checked"
	}
	p.labelled("routes", bold, 0, text)
	p.labelled("", plain, 0, "by the forwarding tables; path also checks the partitions and the VLs of a pair")
}

func (p *page) planTotals(s *plan.Summary) {
	if s != nil {
		p.labelled("plan", bold, 0, DescribePlan(s))
	}
}

// DescribePlan counts the cables that are as planned, and those that are not.
func DescribePlan(s *plan.Summary) string {
	parts := []string{fmt.Sprintf("%d of %s as planned", s.AsPlanned, words.Count(s.Cables, "cable"))}
	for _, kind := range []plan.Kind{plan.Miswired, plan.Missing, plan.Unplanned, plan.Unidentified} {
		if count := s.Count(kind); count > 0 {
			parts = append(parts, fmt.Sprint(count, " ", kind))
		}
	}
	if s.NotChecked > 0 {
		parts = append(parts, fmt.Sprint(s.NotChecked, " not checked"))
	}
	return strings.Join(parts, "; ")
}

func (p *page) flows(heading string, flows []report.Flow) {
	if !p.Details {
		flows = flows[:min(len(flows), maxFlows)]
	}
	p.table([]string{heading, "TO", "Gb/s", "LOAD", "XMIT WAIT/S"}, render.Map(flows, func(f report.Flow) []string {
		return []string{f.Names[0], f.Names[1], fmt.Sprintf("%.1f", f.Gbps), fmt.Sprintf("%.0f%%", 100*f.Load), scaled(f.WaitRate, "")}
	}))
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
