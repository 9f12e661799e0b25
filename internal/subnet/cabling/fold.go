package cabling

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/group"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
)

// minFolded is how many cables must have the same fault before it is attributed to their switch.
const minFolded = 4

var switchAtFault = finding.Cause{
	Text: "So many cables are unlikely to fail together, so the cause is their switch: its settings, its power, or a restart.",
	Test: finding.Do("Check the switch first."),
}

// foldCables reports the findings about cables, those with the most physical errors first.
// A fault that most of a switch's cables have becomes one finding.
func (p *pass) foldCables() {
	links := p.linksWhere(func(l *subnet.Link) bool { return len(p.byCable[l]) > 0 })
	errors := make(map[*subnet.Link]uint64, len(links))
	for _, l := range links {
		errors[l] = l.PhysicalErrors()
		p.mergeTotals(l)
	}
	folded := map[*finding.Finding]bool{} // a cable between two such switches counts for both
	for n := range p.Switches() {
		if !p.IsFragment() { // which may have only the switch's bad cables
			p.foldAtSwitch(n, folded)
		}
	}
	slices.SortStableFunc(links, func(a, b *subnet.Link) int { return cmp.Compare(errors[b], errors[a]) })
	for _, l := range links {
		for i := range p.byCable[l] {
			if f := &p.byCable[l][i]; !folded[f] {
				p.Report(*f)
			}
		}
	}
}

// mergeTotals turns the note about a cable's error counters into evidence for its alarm, if it has both.
func (p *pass) mergeTotals(l *subnet.Link) {
	findings := p.byCable[l]
	if note, i := p.cableFinding(l, errorsCounted), slices.IndexFunc(findings, finding.Finding.Alarms); note != nil && i >= 0 {
		findings[i].Seen = slices.Concat(findings[i].Seen, note.Seen[:len(note.Seen)-1]) // the alarm locates the ends already
		p.byCable[l] = slices.DeleteFunc(findings, func(f finding.Finding) bool { return f.ID == errorsCounted.ID })
	}
}

// A cableAlarm is an alarm about one of a switch's cables.
type cableAlarm struct {
	cable subnet.Cable
	*finding.Finding
}

// A symptom is what the alarms of one fault have in common.
type symptom struct {
	id    finding.ID
	title string
	width int
	speed ib.Speed
}

func (a cableAlarm) symptom() symptom {
	if a.ID == Degraded.ID || a.ID == cableSlowed.ID {
		return symptom{a.ID, a.Title, a.cable.Width, a.cable.Speed}
	}
	return symptom{id: a.ID, title: a.Title}
}

func (p *pass) foldAtSwitch(n *subnet.Node, folded map[*finding.Finding]bool) {
	cables := slices.DeleteFunc(slices.Clone(p.Cables(n.GUID)), func(c subnet.Cable) bool { return p.Internal(c.Link) })
	var all []cableAlarm
	for _, c := range cables {
		for i := range p.byCable[c.Link] {
			if f := &p.byCable[c.Link][i]; f.Alarms() && !p.ignores(*f) {
				all = append(all, cableAlarm{c, f})
			}
		}
	}
	for _, alarms := range group.By(all, cableAlarm.symptom) {
		// A few cables may not show the fault, such as those of hosts that restarted with their switch.
		if len(alarms) < minFolded || 4*len(alarms) < 3*len(cables) {
			continue
		}
		f := alarms[0].WithCauses(switchAtFault)
		f.At, f.Seen = nil, nil
		f.Title = fmt.Sprintf("on %d of the switch's %d cables, %s", len(alarms), len(cables), f.Title)
		f = aboutNode(f, p.Graph, n.GUID).Saw("the switch is %s (%s)", n.Label(), n.GUID)
		for _, a := range alarms {
			folded[a.Finding] = true
			near, far := a.cable.Near.PortID, a.cable.Far.PortID
			f.Severity = finding.Worse(f.Severity, a.Severity)
			f = at(f, near, far).Saw("%s, to %s: %s", p.portName(near), locate(p.Graph, far), a.Seen[0])
		}
		p.Report(f)
	}
}

// hostTitles are for a fault that several HCAs of one host have.
var hostTitles = map[finding.ID]string{
	"node-missing":     "the host is down or disconnected: %d of its HCAs are gone",
	"neighbour-silent": "%d of the host's HCAs have a link, but do not respond",
	"cable-not-active": "%d of the host's links are up, but not Active",
}

// foldHosts makes one finding of those that a host causes on each of its HCAs, which may be on several subnets.
func foldHosts(findings []finding.Finding, site policy.Policy) (folded []finding.Finding) {
	type hostFault struct {
		id      finding.ID
		host    string
		ignored bool
	}
	firstAt, counts := map[hostFault]int{}, map[hostFault]int{}
	for _, f := range findings {
		if hostTitles[f.ID] == "" || f.Subject.Host == "" {
			folded = append(folded, f)
			continue
		}
		key := hostFault{f.ID, f.Subject.Host, site.Ignores(f.ID, f.Subject)}
		counts[key]++
		if counts[key] == 1 {
			firstAt[key] = len(folded)
			folded = append(folded, f)
			continue
		}
		first := &folded[firstAt[key]]
		first.Title, first.Severity = fmt.Sprintf(hostTitles[f.ID], counts[key]), finding.Worse(first.Severity, f.Severity)
		first.Subject.Name, first.Subject.Aliases = key.host, append(first.Subject.Aliases, f.Subject.Aliases...)
		first.Seen, first.At = group.Unique(slices.Concat(first.Seen, f.Seen)), append(first.At, f.At...)
	}
	return folded
}
