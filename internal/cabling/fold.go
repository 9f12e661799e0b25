package cabling

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/topology"
)

// fewestFolded is how many cables must share a fault before their switch is blamed for it.
const fewestFolded = 4

var switchAtFault = finding.Cause{
	Text: "Every cable of this switch shows it, so the switch is likelier than its cables: its settings, its power, or a restart.",
	Test: finding.Do("Look at the switch first."),
}

// foldCables reports the cables' findings by kind, and those that all of a switch's cables share as one.
func (p *pass) foldCables() {
	for n := range p.Switches() {
		cables := slices.DeleteFunc(slices.Clone(p.Cables(n.GUID)), func(c topology.Cable) bool { return p.Internal(c.Link) })
		if len(cables) < fewestFolded {
			continue
		}
		for _, first := range slices.Clone(p.ofCables[cables[0].Link]) {
			p.foldAtSwitch(n, cables, first)
		}
	}

	links := make([]*topology.Link, 0, len(p.ofCables))
	for i := range p.Links {
		if len(p.ofCables[&p.Links[i]]) > 0 {
			links = append(links, &p.Links[i])
		}
	}
	suspicions := make(map[*topology.Link]uint64, len(links))
	for _, l := range links {
		suspicions[l] = suspicion(l)
	}
	slices.SortStableFunc(links, func(a, b *topology.Link) int { return cmp.Compare(suspicions[b], suspicions[a]) })
	for _, l := range links {
		p.Findings = append(p.Findings, p.ofCables[l]...)
	}

	order := map[finding.ID]int{} // the managers' have none, and come first
	for i, template := range Templates() {
		order[template.ID] = i + 1
	}
	slices.SortStableFunc(p.Findings, func(a, b finding.Finding) int {
		return cmp.Or(order[a.ID]-order[b.ID], slices.Compare(a.Causes, b.Causes))
	})
}

func (p *pass) foldAtSwitch(n *topology.Node, cables []topology.Cable, first finding.Finding) {
	alike := func(f finding.Finding) bool { return f.ID == first.ID && f.Title == first.Title }
	ofRate := first.ID == cableDegraded.ID || first.ID == cableSlowed.ID
	if !first.Alarms() || slices.ContainsFunc(cables, func(c topology.Cable) bool {
		return !slices.ContainsFunc(p.ofCables[c.Link], alike) || ofRate && (c.Width != cables[0].Width || c.Speed != cables[0].Speed)
	}) {
		return
	}
	folded := first.WithCauses(switchAtFault)
	folded.At, folded.Seen = nil, nil
	folded = p.aboutNode(folded, n.GUID).Saw("all %d cables of %s (%s) show it", len(cables), n.Label(), n.GUID)
	folded.Title = strings.Replace(folded.Title, "the link", "every link", 1)
	for _, c := range cables {
		f := p.ofCables[c.Link][slices.IndexFunc(p.ofCables[c.Link], alike)]
		if f.Severity.Rank() > folded.Severity.Rank() {
			folded.Severity = f.Severity
		}
		folded = at(folded, c.Near.Socket, c.Far.Socket)
		folded.Seen = append(folded.Seen, fmt.Sprintf("port %d, to %s: %s", c.Near.Port, p.Locate(c.Far.Socket), f.Seen[0]))
		p.ofCables[c.Link] = slices.DeleteFunc(p.ofCables[c.Link], alike)
	}
	p.report(folded)
}
