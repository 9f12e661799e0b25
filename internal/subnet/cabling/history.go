package cabling

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/alarm"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/history"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

const acceptCommand = "sudo ibdoctor check --fabric --accept"

var (
	acceptChange = finding.Run("If this is intended, accept the fabric as it is.", acceptCommand)
	acceptRepair = finding.Run("After the repair this alarm expires with keep-events, by default in a day. To end it now, accept the fabric as it is.",
		acceptCommand)
	acceptNewBaseline = finding.Run("If nothing is missing, accept the fabric as it is.", acceptCommand)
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
			p.history = state.Subnets[at]
			p.setBaseline(baselines, at)
		} else if !isPartOfAnother && len(g.Links) > 0 {
			state.Subnets = append(state.Subnets, p.history)
		}
		p.history.Observe(g, run, state)
		passes = append(passes, p)
	}

	d := diagnose(passes)
	if wholeHost && len(graphs) > 0 { // otherwise the caller says why there are none
		d.reportUnreached(graphs, baselines)
	}
	if state.Lost {
		f := alarm.HistoryLost.Saw("fabric.json was damaged, and a new baseline was started").ThenDo(acceptNewBaseline)
		f.Affects = finding.Subnet
		d.Report(f)
	}
	d.Complete(finding.CheckHistory)
	d.indexAlarms()
	for _, stored := range state.Alarms {
		isRecent := stored.Seen >= state.Clock-run.Policy.KeepEvents
		if stored.Cleared != nil || stored.Severity == finding.Note || stored.ID == alarm.NoVerdict.ID || !isRecent || d.subsumes(stored) {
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
		p.history.Learn(p.Graph, p.baseline, carried, run, state)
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
	state.Subnets, state.Lost = nil, false
	state.Track(nil, func(alarm.Alarm) bool { return true }) // the next verdict adds those that remain
	var graphs []*subnet.Graph
	for _, p := range d.passes {
		graphs = append(graphs, p.Graph)
	}
	for i, p := range Watch(state, graphs, run, true).passes {
		p.history.Learn(p.Graph, p.history.Graph(), d.passes[i].expectedDown(), run, state)
		p.history.Accept(p.unusual, p.oldReleases)
	}
}

// expectedDown returns the missing HCAs of the hosts that are expected to be down, with their cables.
func (p *pass) expectedDown() *subnet.Carried {
	kept := &subnet.Carried{}
	for i := 0; p.baseline != nil && i < len(p.baseline.Nodes); i++ {
		n := p.baseline.Nodes[i]
		if host := p.baseline.HostOf(n.GUID); host == "" || !p.policy.ExpectDown.Has(host) {
			continue
		}
		kept.Nodes = append(kept.Nodes, n)
		for _, c := range p.lostCables(n.GUID) {
			kept.Links = append(kept.Links, p.asCarried(c.Link))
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
		return stored.ID == alarm.NoVerdict.ID || stored.Severity == finding.Note || !d.subsumes(stored) && v.Passed(earlier)
	})
}

// stableKey survives a new node description, and a name from a node name map.
func stableKey(f finding.Finding) string {
	if len(f.At) == 0 || f.Subject.Name == f.Subject.Host {
		return f.Subject.Name
	}
	return fmt.Sprintf("%s:%d", f.At[0].GUID, f.At[0].Port)
}

// orAccept adds the way to accept a finding that may be by design, if there is a history to hold that.
func (p *pass) orAccept(f finding.Finding) finding.Finding {
	if p.history == nil {
		return f
	}
	return f.ThenDo(acceptChange)
}

// reportUnusual reports what may be by design. It is a note once the port has been accepted as it is.
func (p *pass) reportUnusual(f finding.Finding, port subnet.PortID) {
	if p.history.Port(port).Unusual {
		f.Severity = finding.Note
	} else {
		f, p.unusual = p.orAccept(f), append(p.unusual, port)
	}
	p.Report(f)
}
