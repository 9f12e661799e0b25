package cabling

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/alarm"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/history"
	"github.com/ibdoctor/ibdoctor/internal/subnet/sm"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

const acceptCommand = "sudo ibdoctor check --fabric --accept"

var (
	acceptChange = finding.Run("If this is intended, accept the fabric as it is.", acceptCommand)
	acceptRepair = finding.Run("After the repair this alarm expires with keep-events, by default in a day. To end it now, accept the fabric as it is.",
		acceptCommand)
)

// Watch is [Diagnose] against a history, which it updates. wholeHost is false if only some of the host's subnets were to be swept.
func Watch(state *history.State, graphs []*subnet.Graph, run history.Run, wholeHost bool) Diagnosis {
	state.Advance(run)
	baselines := state.Baselines()
	var passes []*pass
	for i, at := range subnet.Pair(graphs, baselines) {
		g, p := graphs[i], newPass(graphs[i], run.Policy)
		p.history, p.now = history.NewSubnet(), state.Clock
		isPartOfAnother := slices.ContainsFunc(baselines, func(baseline *subnet.Graph) bool { return g.Overlap(baseline) > 0 })
		if at >= 0 {
			p.history, p.baseline = state.Subnets[at], baselines[at]
			p.history.Observe(g, run, state.Clock)
		} else if !isPartOfAnother && len(g.Links) > 0 {
			state.Subnets = append(state.Subnets, p.history)
		}
		passes = append(passes, p)
	}

	d := diagnose(passes)
	if wholeHost && len(graphs) > 0 { // otherwise the caller says why there are none
		d.failUnreached(Unreached(graphs, baselines), acceptChange)
	}
	for _, stored := range state.Alarms {
		isRecent := stored.Seen >= state.Clock-run.Policy.KeepEvents
		if stored.Cleared != nil || stored.Severity == finding.Note || stored.ID == alarm.NoVerdict.ID || !isRecent {
			continue
		}
		if earlier, isHere := d.earlier(stored); isHere || wholeHost {
			d.Earlier = append(d.Earlier, earlier)
		}
	}
	for i, f := range d.Findings {
		d.Findings[i] = withAcceptStep(f)
	}
	for _, p := range passes {
		var carried *subnet.Carried
		if p.baseline != nil {
			carried = p.toCarry()
		}
		p.history.Learn(p.Graph, carried, run, state)
	}
	return d
}

// withAcceptStep turns the advice to save a new baseline into that for a history.
func withAcceptStep(f finding.Finding) finding.Finding {
	f.Fix = slices.Clone(f.Fix)
	for i, step := range f.Fix {
		if step.Command == newBaseline.Command {
			f.Fix[i] = finding.Run(strings.Replace(step.Text, newBaseline.Text, acceptChange.Text, 1), acceptCommand)
		}
	}
	return f
}

// Accept makes the subnets as they are now the baselines, and forgets their growth and their alarms.
// The hosts that are expected to be down stay in the baselines.
func (d Diagnosis) Accept(state *history.State, run history.Run) {
	run.Stale = false
	state.Subnets = nil
	state.Track(nil, func(alarm.Alarm) bool { return true }) // the next verdict adds those that remain
	var graphs []*subnet.Graph
	for _, p := range d.passes {
		graphs = append(graphs, p.Graph)
	}
	for i, p := range Watch(state, graphs, run, true).passes {
		p.history.Learn(p.Graph, d.passes[i].expectedDown(), run, state)
		p.history.Accept(p.unusual)
	}
}

// expectedDown returns the missing HCAs of the hosts that are expected to be down, with their cables.
func (p *pass) expectedDown() *subnet.Carried {
	kept := &subnet.Carried{}
	for i := 0; p.baseline != nil && i < len(p.baseline.Nodes); i++ {
		n := p.baseline.Nodes[i]
		if host := p.baseline.HostOf(n.GUID); host == "" || !p.policy.ExpectDown.Has(host) || p.replaced[n.GUID] {
			continue
		}
		kept.Nodes = append(kept.Nodes, n)
		for _, c := range p.lostCables(n.GUID) {
			kept.Links = append(kept.Links, subnet.Link{A: c.A.Bare(), B: c.B.Bare(), Width: c.Width, Speed: c.Speed})
		}
	}
	return kept
}

// IsTracked reports whether --changes prints a finding when it is new.
func IsTracked(f finding.Finding) bool {
	return f.Alarms() || f.ID == nodeReplaced.ID || f.ID == IgnoreUnmatched.ID
}

// Track records a verdict's alarms in the history, and clears those whose checks have passed.
func (d Diagnosis) Track(state *history.State, v verdict.Verdict, run history.Run) {
	const maxPlaces = 2 * maxNamed
	var raised alarm.List
	for _, f := range v.Findings {
		if IsTracked(f) && (!f.Alarms() || v.Raised(f)) {
			raised = append(raised, alarm.Alarm{
				ID: f.ID, Place: stableKey(f), Subject: f.Subject.Name, Severity: f.Severity, Title: f.Title, Affects: f.Affects,
				At: f.At[:min(len(f.At), maxPlaces)], Keep: run.Policy.KeepEvents,
			})
		}
	}
	if v.Status == verdict.Unknown {
		raised = append(raised, alarm.NoVerdict)
	}
	state.Track(raised, func(stored alarm.Alarm) bool {
		earlier, _ := d.earlier(stored)
		return stored.ID == alarm.NoVerdict.ID || stored.Severity == finding.Note || v.Passed(earlier)
	})
}

// stableKey survives a new node description, and a name from a node name map.
func stableKey(f finding.Finding) string {
	if len(f.At) == 0 || f.Subject.Name == f.Subject.Host {
		return f.Subject.Name
	}
	return fmt.Sprintf("%s:%d", f.At[0].GUID, f.At[0].Port)
}

// earlier gives a stored alarm its subject, and says what keeps it from clearing. isHere is false if it is about another subnet.
func (d Diagnosis) earlier(stored alarm.Alarm) (e finding.Earlier, isHere bool) {
	kind := finding.KindOf(stored.ID)
	e.Finding = withAcceptStep(kind.On(finding.Named(stored.Subject)))
	e.Severity, e.Affects, e.Title, e.At = stored.Severity, cmp.Or(stored.Affects, finding.Subnet), stored.Title, stored.At
	e.Accept = finding.Run("If it has been repaired, accept the fabric as it is.", acceptCommand)

	for _, place := range stored.At {
		obstacle := "its subnet was not swept"
		for _, p := range d.passes {
			if p.knows(subnet.PortID(place)) && obstacle != "" {
				obstacle, isHere = p.whyNotRechecked(kind, subnet.PortID(place)), true
				e.Finding = p.identify(e.Finding)
			}
		}
		e.Obstacle = cmp.Or(e.Obstacle, obstacle)
	}
	if len(stored.At) > 0 {
		return e, isHere
	}
	for _, p := range d.passes { // an alarm about a whole subnet is named after the port that swept it
		if stored.Subject != "" && p.subnetSubject().Name == stored.Subject {
			return withObstacle(e, p.whySubnetNotRechecked(kind)), true
		}
	}
	if len(d.passes) == 0 || d.HasEssentialGap() {
		return withObstacle(e, "its subnet was not swept"), false
	}
	for _, p := range d.passes {
		e.Obstacle = cmp.Or(e.Obstacle, p.whySubnetNotRechecked(kind))
	}
	return e, false
}

func withObstacle(e finding.Earlier, obstacle string) finding.Earlier {
	e.Obstacle = obstacle
	return e
}

// knows reports whether a port belongs to this subnet, now or in the baseline.
func (p *pass) knows(port subnet.PortID) bool {
	has := func(g *subnet.Graph) bool {
		_, cabled := g.CableAt(port)
		return cabled || g.Has(port.GUID) && (port.Port == 0 || g.IsSwitch(port.GUID))
	}
	return has(p.Graph) || p.silent[port] || p.baseline != nil && has(p.baseline)
}

func (p *pass) whySubnetNotRechecked(kind *finding.Kind) string {
	isAboutSMs := kind.Needs == finding.CheckSM || kind.Needs == sm.CheckOthers || kind == sm.Missing
	switch {
	case !p.Finished() || len(p.Links) == 0:
		return "the sweep is incomplete"
	case isAboutSMs && !p.IsComplete() && !p.hasMaster():
		return "the sweep did not reach a master SM"
	case sm.IsChange(kind) && !p.hasMaster():
		return "the subnet has no master SM"
	}
	return ""
}

// whyNotRechecked says why this sweep could not have raised an alarm of some kind about a place, if it could not.
func (p *pass) whyNotRechecked(kind *finding.Kind, place subnet.PortID) string {
	c, cabled := p.CableAt(place)
	isAboutPresence := kind.Needs == finding.CheckFabric || kind.Needs == checkChanges || kind.Needs == finding.CheckPorts
	needsLink := !isAboutPresence || kind == cableSlowed || kind == cableLossy
	switch {
	case !p.Finished() || len(p.Links) == 0:
		return "the sweep is incomplete"
	case p.isCutOff && !p.Has(place.GUID):
		return "this host is cut off from its node"
	case p.replaced[place.GUID], !needsLink && (len(p.lostCables(place.GUID)) > 0 || kind == neighbourSilent && p.silentNodes[place.GUID]):
		return ""
	case !needsLink && kind.Needs == finding.CheckPorts && p.cutOff[place.GUID]:
		return ""
	case !p.Has(place.GUID) || p.Node(place.GUID).StoppedResponding && kind != nodeStopped:
		return "the sweep did not reach its node"
	case place.Port == 0:
		return ""
	case p.silent[place] && kind.Needs != finding.CheckFabric:
		return "its link partner does not respond"
	case !needsLink:
		return ""
	case !cabled:
		return "its link is down"
	case (kind.Needs == checkGrowth || kind.Needs == finding.CheckCounters) && c.Near.Errors == nil && !p.isLimitedFrom(c.Near):
		return "its counters could not be read"
	case kind == cableLossy && c.Near.Probes.Sent+c.Far.Probes.Sent == 0:
		return "its cable could not be probed"
	}
	return ""
}

// orAccept adds the way to accept a finding that may be by design, if there is a history to hold that.
func (p *pass) orAccept(f finding.Finding) finding.Finding {
	if p.history == nil {
		return f
	}
	return f.ThenDo(acceptChange)
}
