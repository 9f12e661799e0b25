package cabling

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
)

// fewestFolded is how many cables must share a fault before their switch is blamed for it.
const fewestFolded = 4

var switchAtFault = finding.Cause{
	Text: "So many cables do not fail together, so it is their switch: its settings, its power, or a restart.",
	Test: finding.Do("Look at the switch first."),
}

// foldCables reports the cables' findings by kind, and those that most of a switch's cables share as one.
func (p *pass) foldCables() {
	folded := map[*finding.Finding]bool{} // a cable between two such switches counts for both
	for n := range p.Switches() {
		p.foldAtSwitch(n, folded)
	}

	links := make([]*subnet.Link, 0, len(p.ofCables))
	for i := range p.Links {
		if len(p.ofCables[&p.Links[i]]) > 0 {
			links = append(links, &p.Links[i])
		}
	}
	suspicions := make(map[*subnet.Link]uint64, len(links))
	for _, l := range links {
		suspicions[l] = suspicion(l)
	}
	slices.SortStableFunc(links, func(a, b *subnet.Link) int { return cmp.Compare(suspicions[b], suspicions[a]) })
	for _, l := range links {
		for i := range p.ofCables[l] {
			if f := &p.ofCables[l][i]; !folded[f] {
				p.Report(*f)
			}
		}
	}

	order := map[finding.ID]int{} // the managers' have none, and come first
	for i, kind := range reportOrder {
		order[kind.ID] = i + 1
	}
	slices.SortStableFunc(p.Findings, func(a, b finding.Finding) int {
		return cmp.Or(order[a.ID]-order[b.ID], slices.Compare(a.Causes, b.Causes))
	})
}

// A symptom is what makes two cables' findings the same.
type symptom struct {
	id    finding.ID
	title string
	width int
	speed ib.Speed
}

type sufferer struct {
	subnet.Cable
	finding *finding.Finding
}

func (p *pass) foldAtSwitch(n *subnet.Node, folded map[*finding.Finding]bool) {
	cables := slices.DeleteFunc(slices.Clone(p.Cables(n.GUID)), func(c subnet.Cable) bool { return p.Internal(c.Link) })
	var symptoms []symptom
	sufferers := map[symptom][]sufferer{}
	for _, c := range cables {
		for i, f := range p.ofCables[c.Link] {
			s := symptom{id: f.ID, title: f.Title}
			if f.ID == cableDegraded.ID || f.ID == cableSlowed.ID {
				s.width, s.speed = c.Width, c.Speed
			}
			if f.Alarms() && len(sufferers[s]) == 0 {
				symptoms = append(symptoms, s)
			}
			sufferers[s] = append(sufferers[s], sufferer{c, &p.ofCables[c.Link][i]})
		}
	}
	for _, s := range symptoms {
		// A few may be spared, as the hosts that restarted with their switch are.
		if some := sufferers[s]; len(some) >= fewestFolded && 4*len(some) >= 3*len(cables) {
			p.Report(p.blameSwitch(n, some, len(cables)))
			for _, one := range some {
				folded[one.finding] = true
			}
		}
	}
}

func (p *pass) blameSwitch(n *subnet.Node, sufferers []sufferer, cables int) finding.Finding {
	f, share := sufferers[0].finding.WithCauses(switchAtFault), "every link"
	if len(sufferers) < cables {
		share = "nearly every link"
	}
	f.At, f.Seen, f.Title = nil, nil, strings.Replace(f.Title, "the link", share, 1)
	f = p.aboutNode(f, n.GUID).Saw("%d of the %d cables of %s (%s) show it", len(sufferers), cables, n.Label(), n.GUID)
	for _, s := range sufferers {
		if s.finding.Severity.Rank() > f.Severity.Rank() {
			f.Severity = s.finding.Severity
		}
		f = at(f, s.Near.PortID, s.Far.PortID).Saw("port %d, to %s: %s", s.Near.Port, p.Locate(s.Far.PortID), s.finding.Seen[0])
	}
	return f
}
