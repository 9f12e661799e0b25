package health

import (
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
	"github.com/ibdoctor/ibdoctor/internal/logs/explain"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// recent is how long a line in the log can raise an alarm by itself.
const recent = 24 * time.Hour

// reportLog passes on what the kernel has logged of each card since its driver
// last started. Present state outranks the log: an incident alarms only if it is
// recent, or if the facts bear it out.
func reportLog(p *pass) {
	log, ok := p.facts.Log.Get()
	if !ok && len(p.all) > 0 {
		p.LeaveOpen(finding.NotChecked{ID: finding.CheckLog, Reason: "it " + p.whyNoLog(), NeedsRoot: p.facts.Log.Lacks(fact.Denied)}, finding.Subject{})
	}
	if ok && log.Lines == 0 {
		p.Skip(finding.CheckLog, finding.Subject{}, "it is empty; dmesg prints nothing without root")
	}
	if log.Dropped > 0 {
		p.Skip(finding.CheckLog, finding.Subject{}, "it is so long that its middle was left out")
	}
	for _, incident := range p.log() {
		a, found := p.cardAt(incident)
		if found && a.Role != host.DataRole {
			continue
		}
		if found && slices.ContainsFunc(p.chosen, func(c host.Adapter) bool { return c.Name() == a.Name() }) {
			p.reportIncident(incident, a)
		} else if !found && len(p.chosen) == len(p.all) {
			p.reportIncident(incident, host.Adapter{})
		}
	}
}

func (p *pass) cardAt(incident explain.Fault) (host.Adapter, bool) {
	for _, a := range p.all {
		if incident.Address != "" && a.Function.Address == incident.Address && !a.Device.Subfunction {
			return a, true
		}
	}
	return host.Adapter{}, false
}

// reportIncident takes the zero adapter for a card that the facts do not show.
func (p *pass) reportIncident(incident explain.Fault, a host.Adapter) {
	f := incident.Finding
	if a.Name() != "" {
		f.Subject = a.Subject()
	}
	age, dated := incident.Last.Age(p.facts.Time, p.facts.Uptime)
	dated = dated && age > -time.Hour // or the line is of another boot
	hasDownPort := slices.ContainsFunc(a.Ports, host.Port.Down)
	onlyEvidence := !p.anyPort(func(host.Port) bool { return true })

	switch {
	case f.ID == catalog.ProbeFailed.ID && (a.Unbound() || a.Function.Driver.Known() || a.HasDevice() || a.Name() == "" && p.facts.FunctionCount.Known()),
		f.ID == catalog.CableRejected.ID && len(a.Ports) > 0 && !hasDownPort:
		return // the card has got over it, or the driver's rules report it
	case !f.Alarms(), dated && age < recent, !dated && onlyEvidence:
	case p.isFresh(incident.Last):
		f = f.Saw("that is new since an earlier check")
	case a.Name() == "" && incident.Address != "" && p.facts.FunctionCount.Known() && dated && age <= p.facts.Uptime.Or(0):
		f = f.Saw("and the card is no longer on the PCI bus")
	case hasDownPort && !p.anyPort(func(port host.Port) bool { return !port.Down() }):
		f = f.Saw("and no port has come up since")
	case dated:
		f = f.Saw("that was %s ago", words.Roughly(age))
		f.Severity, f.Title = finding.Note, "once, "+f.Title
	default:
		f = f.Saw("nothing shows how long ago that was")
		f.Severity, f.Title = finding.Note, "once, "+f.Title
		p.Skip(finding.CheckLog, finding.Subject{}, "it holds errors whose age is unknown; ibdoctor explain judges them regardless")
	}
	p.report(f)
}
