package cabling

import (
	"fmt"
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/sm"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// This passes on the findings about the SMs. Without a master, they account for the links that are not Active.
var _ = rules.Attach(35, nil, func(p *pass) {
	if !p.Provides.SMs {
		p.inferNoSM()
		return
	}
	if p.losesLocally && !p.IsComplete() && !p.hasMaster() {
		p.unmanaged = true
		p.Skip(finding.CheckSM, finding.Subject{}, "no master SM responded, which the loss at this host may explain")
		return
	}
	result := sm.DiagnoseMap(p.Graph)
	p.unmanaged = len(result.Findings) > 0 && !p.hasMaster()
	if inactive := len(p.linksWhere(isInactive)); p.unmanaged && inactive > 0 {
		result.Findings[0] = result.Findings[0].Saw("%d of %s cannot become Active", inactive, words.Count(len(p.Links), "link"))
	}
	if p.isCutOff && len(result.Findings) > 0 && result.Findings[0].ID == sm.CutOff.ID {
		split := &p.Findings[len(p.Findings)-1]
		*split, result.Findings = split.Saw("the master SM is in the other part, or is down").ThenDo(sm.StartNoSM), result.Findings[1:]
	}
	p.Merge(result)
})

func (p *pass) hasMaster() bool {
	return slices.ContainsFunc(p.SMs, func(m subnet.SM) bool { return m.ReportsState(ib.Master) })
}

// hasLostMaster reports whether a node ran the baseline's master SM, and none was found now.
func (p *pass) hasLostMaster(guid ib.GUID) bool {
	wasMaster := func(m subnet.SM) bool { return m.Node == guid && m.ReportsState(ib.Master) }
	return p.baseline != nil && p.Provides.SMs && slices.ContainsFunc(p.baseline.SMs, wasMaster) && !p.hasMaster()
}

// This runs after the rules that say which nodes are missing.
var _ = rules.Attach(145, nil, func(p *pass) {
	if p.baseline == nil || !p.Provides.SMs || !p.Finished() || p.isCutOff {
		return
	}
	wouldBeSeen := func(node ib.GUID) bool {
		return p.IsComplete() || p.Has(node) && !p.Node(node).StoppedResponding || len(p.lostCables(node)) > 0
	}
	if f, changed := sm.DiagnoseChanges(p.baseline.SMs, p.SMs, p.subnetSubject(), wouldBeSeen); changed {
		p.Report(f.ThenDo(newBaseline))
	}
})

func (p *pass) hasDuplicate(l *subnet.Link) bool {
	return p.duplicateGUIDs[l.A.GUID] || p.duplicateGUIDs[l.B.GUID]
}

// inferNoSM reports a whole subnet in which no link has got beyond Initialize.
func (p *pass) inferNoSM() {
	waits := func(l *subnet.Link) bool {
		return l.A.State == subnet.State(ib.Initializing) && l.B.State == l.A.State
	}
	if p.Partial || len(p.Links) == 0 || len(p.linksWhere(waits)) < len(p.Links) {
		return
	}
	p.unmanaged = true
	f := sm.Missing.Saw("every link is up, and in the state Initialize: %s", p.nameCables(p.linksWhere(waits)))
	f.Title, f.Affects = "no subnet manager (SM) has configured the subnet", finding.Subnet
	p.Report(f)
}

var (
	justCameUp = finding.Cause{
		Text: "It has just come up, as when a host boots, and the master SM has not swept since.",
		Test: finding.Run("Sweep again in a minute.", sweepCommand),
	}
	notConfigurable = finding.Cause{
		Text: "The master SM cannot configure it: the link flaps, or an M_Key or a GUID is wrong.",
		Test: finding.Do("Look for these GUIDs in the master SM's log."),
	}
)

// NotActive means that the SM has not configured a link that is up.
var NotActive = rules.Add(70, finding.Kind{
	ID: "cable-not-active", Severity: finding.Warning, Affects: finding.Subnet, Needs: finding.CheckPorts,
	Title:  "the link is up, but not Active",
	Why:    "It carries no traffic until the SM has configured both its ends. It is critical if the baseline shows the same.",
	Causes: []finding.Cause{justCameUp, notConfigurable},
}, func(p *pass) {
	if p.unmanaged {
		return
	}
	links := slices.DeleteFunc(p.linksWhere(isInactive), p.hasDuplicate)
	start := p.rule.New()
	if !p.Provides.SMs {
		start.Why = "It carries no traffic until a subnet manager (SM) has configured both its ends."
		start = start.WithCauses(sm.Stopped, justCameUp, notConfigurable)
	}
	unexpected := slices.DeleteFunc(slices.Clone(links), func(l *subnet.Link) bool { return p.ignores(p.aboutCable(start, l)) })
	if len(unexpected) >= minFolded && 2*len(unexpected) > len(p.Links) {
		f := start.Saw("%d of %d links are up and not Active, as during an SM's first sweep", len(links), len(p.Links))
		f.Severity, f.Title = finding.Critical, "most links are up, but not Active"
		if p.IsFragment() { // which may have only those links
			f = start.Saw("%s", p.nameCables(links))
			f.Title = fmt.Sprintf("%d links are up, but not Active", len(links))
		}
		for _, l := range links {
			f = at(f, l.A.PortID)
		}
		p.Report(f)
		return
	}
	for _, l := range links {
		f := start.Saw("the port states are %s and %s", stateOf(l.A), stateOf(l.B))
		if span := p.inactiveFor(l); span >= policy.Default().BootGrace {
			f.Severity = finding.Critical
			f = f.Saw("it was not Active %s ago either", words.Roughly(span))
		}
		p.reportCable(l, f)
	}
})

// inactiveFor is how long ago the history or the baseline saw a link in the same state.
func (p *pass) inactiveFor(l *subnet.Link) time.Duration {
	if since := p.history.Port(l.A.PortID).Inactive; since != nil {
		return p.now - *since
	}
	if span, timed := p.sinceBaseline(); timed && p.sinceEarlier {
		if was := p.baseline.Counterpart(l); was != nil && isInactive(was) {
			return span
		}
	}
	return 0
}

func isInactive(l *subnet.Link) bool { return !l.IsUsable() }

func stateOf(e subnet.End) string {
	if e.State == 0 {
		return "unknown"
	}
	return e.State.String()
}
