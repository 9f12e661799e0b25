package cabling

import (
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/health"
	"github.com/ibdoctor/ibdoctor/internal/text"
	"github.com/ibdoctor/ibdoctor/internal/topology"
)

var newBaseline = finding.Run("If it is meant, save a new baseline.", "sudo ibdoctor fabric --json -o BASELINE_FILE")

var cableLost = finding.Finding{
	ID: "cable-lost", Severity: finding.Warning, Affects: finding.Subnet,
	Title: "a link of the baseline is down",
	Why:   "Both its nodes are still there. The routes that it carried now crowd the other cables.",
}.WithCauses(
	finding.Cause{Text: "The cable was pulled, or it or a module has failed.", Test: finding.Do("Reseat both ends. If it stays down, swap the cable.")},
	finding.Cause{Text: "One of its ports has been disabled.", Test: finding.Run("Ask each switch.", "sudo ibportstate SWITCH_LID PORT_NUMBER query")},
).ThenDo(newBaseline)

var nodeMissing = finding.Finding{
	ID: "node-missing", Severity: finding.Warning, Affects: finding.Subnet,
	Title: "a node of the baseline is gone: its links are down",
	Why:   "Nothing on the subnet can reach it.",
}.WithCauses(
	finding.Cause{Text: "It is switched off, or restarting.", Test: finding.Do("Check its power.")},
	finding.Cause{Text: "Its cable was pulled, or has failed.", Test: finding.Do("Reseat both ends. On a host, ibdoctor status says what its own port sees.")},
).ThenDo(newBaseline)

var nodeReplaced = finding.Finding{
	ID: "node-replaced", Severity: finding.Note, Affects: finding.Subnet,
	Title: "a node of the baseline has been replaced by a new one",
	Why:   "Its cables lead to another GUID. Partitions and node name maps go by GUID, and may still hold the old one.",
	Fix:   []finding.Step{newBaseline},
}

var cableMoved = finding.Finding{
	ID: "cable-moved", Severity: finding.Warning, Affects: finding.Subnet,
	Title: "a cable of the baseline has been moved",
	Why:   "Routing engines and schedulers rely on the designed topology. A cable in the wrong port can unbalance the routes, or put a host on the wrong rail.",
	Fix:   []finding.Step{finding.Do("Put it back."), newBaseline},
}

var cableSlowed = finding.Finding{
	ID: "cable-slowed", Severity: finding.Warning, Affects: finding.Subnet,
	Title: "the link is slower than in the baseline",
	Why:   cableDegraded.Why,
}.WithCauses(health.BadContact, finding.Cause{Text: "The cable was swapped for a slower one, or a port was set to a lower rate.", Test: newBaseline})

var cablesAdded = finding.Finding{
	ID: "cables-added", Severity: finding.Note, Affects: finding.Subnet,
	Title: "there are cables that the baseline lacks",
	Why:   "They are judged as they are, but neither their loss nor the growth of their errors would be noticed.",
	Fix:   []finding.Step{newBaseline},
}

// sinceBaseline reports false unless the baseline is an earlier sweep.
func (p *pass) sinceBaseline() (time.Duration, bool) {
	if p.baseline == nil || p.baseline.Sweep == nil || p.Sweep == nil {
		return 0, false
	}
	span := p.Sweep.Time.Sub(p.baseline.Sweep.Time)
	return span, span >= 0
}

// counterpart returns the cable that joins the same two ports on another map.
func counterpart(l *topology.Link, on *topology.Graph) (*topology.Link, bool) {
	for _, end := range l.Ends() { // either may be the port of a duplicate GUID, with several cables
		_, far := l.From(end.Socket)
		if c, cabled := on.CableAt(end.Socket); cabled && c.Far.Socket == far.Socket {
			return c.Link, true
		}
	}
	return nil, false
}

func (p *pass) formerly(l *topology.Link) (*topology.Link, bool) { return counterpart(l, p.baseline) }

func (p *pass) judgeChanges() {
	if p.baseline == nil {
		return
	}
	silent := map[topology.Socket]bool{}
	for _, end := range p.Silent {
		silent[end.Socket] = true
	}
	// A port that was not read, or is silent, is not known to be down.
	unclear := func(s topology.Socket) bool {
		return !p.Finished() || silent[s] || p.hidden[s.GUID] || p.twins[s.GUID] || p.Node(s.GUID).Faltered
	}
	changed := map[*topology.Link]bool{} // present cables that some finding accounts for
	for i := range p.baseline.Links {
		was := &p.baseline.Links[i]
		if now, same := counterpart(was, p.Graph); same {
			p.judgeSlowing(was, now)
		} else if p.Has(was.A.GUID) && p.Has(was.B.GUID) && !unclear(was.A.Socket) && !unclear(was.B.Socket) {
			p.judgeLoss(was, changed)
		}
	}
	judged := map[ib.GUID]bool{}
	for _, n := range p.baseline.Nodes {
		if !p.Has(n.GUID) && !judged[n.GUID] {
			island := p.baseline.Island(n.GUID, func(guid ib.GUID) bool { return !p.Has(guid) })
			for _, guid := range island {
				judged[guid] = true
			}
			p.judgeAbsence(island, unclear, changed)
		}
	}
	p.noteAdditions(changed)
}

func (p *pass) judgeSlowing(was, now *topology.Link) {
	before, knownBefore := was.Rate()
	rate, known := now.Rate()
	if !known || !knownBefore || rate.DataGbps() >= before.DataGbps() {
		return
	}
	findings := p.ofCables[now]
	if at := slices.IndexFunc(findings, func(f finding.Finding) bool { return f.ID == cableDegraded.ID }); at >= 0 {
		findings[at] = findings[at].Saw("in the baseline it ran at %s", before.Name())
		return
	}
	p.ofCables[now] = slices.DeleteFunc(findings, func(f finding.Finding) bool { return !f.Alarms() })
	p.reportCable(now, p.withLimits(cableSlowed.Saw("it runs at %s, and ran at %s", rate, before), now))
}

// judgeLoss is for a cable of the baseline whose nodes are both still there.
func (p *pass) judgeLoss(was *topology.Link, changed map[*topology.Link]bool) {
	f := cableMoved
	for _, end := range was.Ends() {
		c, cabled := p.CableAt(end.Socket)
		if cabled {
			changed[c.Link] = true
			f = at(f, c.Far.Socket).Saw("%s now leads to %s", p.PortName(end.Socket), p.Locate(c.Far.Socket))
		}
	}
	if len(f.Seen) == 0 { // both ends may have been moved to other ports of the same nodes
		for _, c := range p.Cables(was.A.GUID) {
			if _, old := p.formerly(c.Link); !old && !changed[c.Link] && c.Far.GUID == was.B.GUID && len(f.Seen) == 0 {
				changed[c.Link] = true
				f = at(f, c.Near.Socket, c.Far.Socket).Saw("it now joins %s and %s", p.PortName(c.Near.Socket), p.PortName(c.Far.Socket))
			}
		}
	}
	if len(f.Seen) == 0 {
		f = cableLost
		if p.IsSwitch(was.A.GUID) && p.Node(was.A.GUID).LID.Assigned() {
			f = f.Fill("SWITCH_LID", decimal(p.Node(was.A.GUID).LID)).Fill("PORT_NUMBER", decimal(was.A.Port))
		}
	}
	f = aboutCable(f, p.Graph, was)
	f.Seen[len(f.Seen)-1] = "it joined " + p.Locate(was.A.Socket) + " and " + p.Locate(was.B.Socket)
	p.report(f)
}

// judgeAbsence makes one finding of nodes that are gone together, such as a switch and its hosts.
func (p *pass) judgeAbsence(island []ib.GUID, unclear func(topology.Socket) bool, changed map[*topology.Link]bool) {
	var shore []topology.Cable // from the island to what is left
	for _, guid := range island {
		for _, c := range p.baseline.Cables(guid) {
			if p.Has(c.Far.GUID) {
				shore = append(shore, c)
			}
		}
	}
	if len(shore) == 0 || slices.ContainsFunc(shore, func(c topology.Cable) bool { return unclear(c.Far.Socket) }) {
		return
	}
	var owners []ib.GUID
	f, successor := nodeReplaced, ib.GUID(0)
	for _, c := range shore {
		owners = append(owners, c.Near.GUID)
		if now, cabled := p.CableAt(c.Far.Socket); cabled && !p.baseline.Has(now.Far.GUID) {
			changed[now.Link], successor = true, now.Far.GUID
		} else {
			f = nodeMissing
		}
	}
	chief, _ := mode(owners)
	n := p.baseline.Node(chief)
	f.Subject = p.baseline.Name(chief)
	f = at(f, topology.Socket{GUID: chief})
	if len(shore) == 1 {
		f = f.Saw("%s was on %s", p.baseline.Locate(shore[0].Near.Socket), p.Locate(shore[0].Far.Socket))
	} else {
		f = f.Saw("%s (%s) was on %s", n.Label(), chief, text.Names(shore, 2*mostNamed, func(c topology.Cable) string { return p.PortName(c.Far.Socket) }))
	}
	for _, c := range shore {
		f = at(f, c.Far.Socket)
	}
	if successor != 0 {
		f = f.Saw("%s (%s) is there now", p.Node(successor).Label(), successor)
	}
	p.report(withCutOff(f, p.baseline, slices.DeleteFunc(island, func(guid ib.GUID) bool { return guid == chief })))
}

func (p *pass) noteAdditions(changed map[*topology.Link]bool) {
	const mostShown = 8
	var added []*topology.Link
	for i := range p.Links {
		if _, old := p.formerly(&p.Links[i]); !old && !changed[&p.Links[i]] {
			added = append(added, &p.Links[i])
		}
	}
	if len(added) > 0 {
		p.report(cablesAdded.Saw("%s: %s", text.Count(len(added), "cable"), text.Names(added, mostShown, func(l *topology.Link) string {
			return p.PortName(l.A.Socket) + " - " + p.PortName(l.B.Socket)
		})))
	}
}
