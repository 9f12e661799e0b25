package cabling

import (
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/link"
)

// A ratedLink is a cable and the verdict on its rate. It implements [link.Hints].
type ratedLink struct {
	link.Training
	class link.Class
	cable *subnet.Link
	pass  *pass
}

// trainingOf reports false if the link's rate is not known.
func trainingOf(l *subnet.Link) (link.Training, bool) {
	rate, known := l.Rate()
	return link.TrainingOf(rate, [2]ib.Abilities{l.A.Supported, l.B.Supported}, [2]ib.Abilities{l.A.Enabled, l.B.Enabled}), known
}

func (p *pass) findSlowLinks() (slow []ratedLink) {
	r := ratedLink{pass: p}
	for i := range p.Links {
		var known bool
		r.cable = &p.Links[i]
		r.Training, known = trainingOf(r.cable)
		if !known || p.Internal(r.cable) {
			continue
		}
		r.class = r.Classify(&r)
		if r.class != link.FullRate {
			slow = append(slow, r)
		}
	}
	return slow
}

func eachRated(class link.Class, check func(*pass, *subnet.Link, link.Training)) func(*pass) {
	return func(p *pass) {
		for _, r := range p.slowLinks {
			if r.class == class {
				check(p, r.cable, r.Training)
			}
		}
	}
}

var cableDegraded = rules.Add(80, finding.Kind{
	ID: "cable-degraded", Severity: finding.Warning, Affects: finding.Subnet, Needs: finding.CheckRate,
	Title:  "the link is slower than both ends support",
	Why:    "Nothing fails, but every job whose traffic is routed over it is limited to its rate.",
	Causes: []finding.Cause{link.BadContact, link.SlowCable},
}, eachRated(link.Degraded, func(p *pass, l *subnet.Link, t link.Training) {
	p.reportCable(l, t.AsDegraded(p.rule.New()))
}))

var _ = rules.Add(90, finding.Kind{
	ID: "cable-limited", Severity: finding.Note, Affects: finding.Subnet, Needs: finding.CheckRate,
	HiddenBy: []*finding.Kind{cableSlowed},
	Title:    "the link is slower than its ends support, probably on purpose",
	Why: "A port can be set to a lower rate, and 2X is normal on a split cable. " +
		"HDR100 and NDR200 HCAs report twice their rate, and run at 2X or on four slower lanes.",
	Fix: []finding.Step{finding.Do("If this is not intended, check both ports' settings and the SM's force_link options.")},
}, eachRated(link.Limited, func(p *pass, l *subnet.Link, t link.Training) {
	p.reportCable(l, p.withEnabledRates(p.rule.Saw("%s", t), l))
}))

// withEnabledRates shows which end has a lower rate enabled than both support.
func (p *pass) withEnabledRates(f finding.Finding, l *subnet.Link) finding.Finding {
	t, _ := trainingOf(l)
	for _, end := range l.Ends() {
		if best, ok := end.Enabled.Best(end.Enabled); ok && link.Slower(best, t.Supported) {
			f = f.Saw("%s has at most %s enabled", p.portName(end.PortID), best.Name())
		}
	}
	return f
}

var _ = rules.Add(100, finding.Kind{
	ID: "cable-slower-than-peers", Severity: finding.Note, Affects: finding.Subnet, Needs: finding.CheckRate,
	HiddenBy: []*finding.Kind{cableSlowed},
	Title:    "the link is slower than most links between similar devices",
	Why:      "ibnetdiscover does not show what a port supports, so this may be a fault, or an older HCA or cable.",
	Fix:      []finding.Step{finding.Run("A sweep queries both ends.", sweepCommand)},
}, func(p *pass) {
	similar := map[[2]model][]*subnet.Link{}
	eachRated(link.NotCompared, func(p *pass, l *subnet.Link, _ link.Training) {
		models := [2]model{modelOf(p.Node(l.A.GUID)), modelOf(p.Node(l.B.GUID))}
		similar[models] = append(similar[models], l)
	})(p)
	for _, links := range similar {
		rates := make([]ib.Rate, len(links))
		for i, l := range links {
			rates[i], _ = l.Rate()
		}
		usual, count := mode(rates)
		for i, rate := range rates {
			slower := 2*count > len(rates) && rate.DataGbps() < usual.DataGbps()
			if slower && (rate.Lanes != 2 || rate.Speed != usual.Speed || !p.isSplit(links[i])) {
				p.reportCable(links[i], p.rule.Saw("it runs at %s, and most similar links at %s", rate.Name(), usual.Name()))
			}
		}
	}
})
