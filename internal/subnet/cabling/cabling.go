// Package cabling judges a map of a subnet, cable by cable. Its rules do no I/O,
// so each gives the same answer on a live sweep and on a saved one.
package cabling

import (
	"slices"
	"sync"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host/health"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// The checks that only a fabric has. The others are a host's too.
const (
	checkGrowth  finding.Check = "error-growth"
	checkChanges finding.Check = "changes"
)

// mostNamed is how many things one line of evidence lists. A finding's places list them all.
const mostNamed = 40

// Question is what fabric answers.
var Question = verdict.Question{
	Own:  []finding.Check{health.CheckFabric},
	Side: []finding.Check{finding.CheckPorts, finding.CheckRate, finding.CheckCounters, finding.CheckSM, checkGrowth, checkChanges},
}

// reportOrder is the order of the findings of one severity. The SMs' come before them.
var reportOrder = []*finding.Kind{
	duplicateGUID, duplicateLID, sharedDescription, neighbourSilent, nodeFaltered, cableSilent,
	cableInactive, cableDegraded, cableLimited, slowerThanPeers, errorsRising, errorsCounted,
	nodeMissing, nodeReplaced, cableLost, cableMoved, cableSlowed, cablesAdded, fewerUplinks,
}

// A pass is one run of the rules over a map.
type pass struct {
	finding.Result
	*subnet.Graph
	baseline *subnet.Graph // may be nil
	policy   policy.Policy
	periods  []period

	silent      map[subnet.PortID]bool
	mute        map[ib.GUID]bool // known to be at the far end of a silent port
	cutOff      map[ib.GUID]bool // named as lying behind a node that is silent or gone
	twins       map[ib.GUID]bool
	unmanaged   bool
	hostWidths  func() map[hostLink][]int
	rateTallies func() map[likeCards]rateTally
	ofCables    map[*subnet.Link][]finding.Finding // until they have been folded
}

// Diagnose judges a map and, unless the baseline is nil, what has changed since that.
func Diagnose(g, baseline *subnet.Graph, site policy.Policy) finding.Result {
	p := &pass{
		Graph: g, baseline: baseline, policy: site,
		silent: map[subnet.PortID]bool{}, mute: map[ib.GUID]bool{}, cutOff: map[ib.GUID]bool{},
		twins: map[ib.GUID]bool{}, ofCables: map[*subnet.Link][]finding.Finding{},
	}
	p.periods, p.hostWidths = p.findPeriods(), sync.OnceValue(p.findHostWidths)
	p.rateTallies = sync.OnceValue(p.tallyRates)
	for _, end := range g.Silent {
		p.silent[end.PortID] = true
	}
	p.judgeAddresses()
	p.judgeManagers()
	p.judgeSilence()
	p.judgeStates()
	p.judgeRates()
	p.judgeChanges()
	p.judgeErrors()
	p.foldCables()
	p.judgeUplinks()
	p.listUnread()
	for i, f := range p.Findings {
		p.Findings[i].Subject.Aliases = p.aliases(f.At)
	}
	return p.Result
}

// reportCable names both ends, in the subject briefly and in the evidence in full.
func (p *pass) reportCable(l *subnet.Link, f finding.Finding) {
	p.ofCables[l] = append(p.ofCables[l], aboutCable(f, p.Graph, l))
}

func aboutCable(f finding.Finding, g *subnet.Graph, l *subnet.Link) finding.Finding {
	f.Subject = finding.Named(g.PortName(l.A.PortID) + " - " + g.PortName(l.B.PortID))
	return at(f, l.A.PortID, l.B.PortID).Saw("its ends are %s and %s", g.Locate(l.A.PortID), g.Locate(l.B.PortID))
}

func (p *pass) aboutNode(f finding.Finding, guid ib.GUID) finding.Finding {
	f.Subject = finding.Named(p.Name(guid))
	return at(f, subnet.PortID{GUID: guid})
}

func at(f finding.Finding, sockets ...subnet.PortID) finding.Finding {
	f.At = slices.Clip(f.At)
	for _, s := range sockets {
		f.At = append(f.At, finding.Place(s))
	}
	return f
}

func (p *pass) judgeManagers() {
	if !p.Provides.SMs {
		return
	}
	result := health.DiagnoseSweptManagers(p.Graph)
	p.unmanaged = !slices.ContainsFunc(p.SMs, func(m subnet.SM) bool { return m.ReportsState(ib.Master) }) && len(result.Findings) > 0
	if inactive := len(p.inactiveLinks()); p.unmanaged && inactive > 0 {
		result.Findings[0] = result.Findings[0].Saw("so %d of %s cannot become Active", inactive, words.Count(len(p.Links), "cable"))
	}
	p.Merge(result)
}

// aliases lets a setting name a node by its GUID or by the first word of its name, with or without :PORT.
func (p *pass) aliases(places []finding.Place) (aliases []finding.Alias) {
	for _, place := range places {
		n := p.Node(place.GUID)
		if !p.Has(place.GUID) && p.baseline != nil {
			n = p.baseline.Node(place.GUID)
		}
		aliases = append(aliases, finding.Alias{Name: n.ShortLabel(), Port: place.Port}, finding.Alias{Name: place.GUID.String(), Port: place.Port})
	}
	return aliases
}

// mode returns the most common value, and whether most of the values are that one.
func mode[T comparable](values []T) (commonest T, ofMost bool) {
	counts := map[T]int{}
	for _, value := range values {
		if counts[value]++; counts[value] > counts[commonest] {
			commonest = value
		}
	}
	return commonest, 2*counts[commonest] > len(values)
}
