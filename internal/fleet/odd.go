package fleet

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/text"
)

// A measure is one respect in which like hosts should agree.
type measure struct {
	*finding.Kind
	read func(*cohort) []reading
	// alarms says whether a value that stands out is a warning, and not only a note.
	alarms func(odd, usual *tally) bool
}

func ifWorse(odd, usual *tally) bool { return odd.worth < usual.worth }
func ifRare(odd, usual *tally) bool  { return isRare(odd.hosts, usual.hosts) }
func always(_, _ *tally) bool        { return true }

// compare finds the odd ones out, and adds to the findings of their cohorts.
func compare(cohorts []*cohort, kinds []*kind) {
	measures := []measure{
		{oddPSID, readPSIDs, ifRare},
		{oddPCIe, readPCIe, ifWorse},
		{oddPorts, readActivePorts, ifWorse},
		{oddRate, readRates, ifWorse},
		{oddManager, readManagers(managerGUID), ifRare},
		{oddManager, readManagers(managerLID), ifRare},
	}
	layouts := map[string][]*kind{}
	for _, k := range kinds {
		for _, c := range k.cohorts {
			c.usual = k.cards()
		}
		for _, m := range measures {
			m.apply(k.cohorts, func(c *cohort) bool { return c.guest })
		}
		layouts[layoutOf(k.cards())] = append(layouts[layoutOf(k.cards())], k)
	}
	// Families with the same hardware may be one kind, named by racks, or may serve different purposes.
	for _, relatives := range layouts {
		var all []*cohort
		for _, k := range relatives {
			all = append(all, k.cohorts...)
		}
		for _, m := range measures {
			if len(relatives) > 1 {
				m.apply(all, func(*cohort) bool { return true })
			}
		}
	}

	// Firmware goes with the PSID, wherever the card sits. A family that agrees
	// within itself may be held to its own release, as storage often is.
	versions := measure{Kind: oddFirmware, read: readFirmware, alarms: always}
	families := map[string][]*cohort{}
	for _, c := range cohorts {
		families[c.family] = append(families[c.family], c)
	}
	for family, kin := range families {
		if family != "" {
			versions.apply(kin, func(*cohort) bool { return false })
		}
	}
	versions.apply(cohorts, func(c *cohort) bool { return c.family != "" || c.matched })
}

// apply gives no more than a note to the cohorts that are excused.
func (m measure) apply(cohorts []*cohort, excused func(*cohort) bool) {
	if len(cohorts) < 2 {
		return
	}
	polls := map[place]*poll{}
	for _, c := range cohorts {
		for _, r := range m.read(c) {
			if polls[r.place] == nil {
				polls[r.place] = &poll{tallies: map[string]*tally{}}
			}
			polls[r.place].count(r, c)
		}
	}
	for _, c := range cohorts {
		reported := m.subjectsIn(c.findings)
		for _, r := range m.read(c) {
			p := polls[r.place]
			own := p.tallies[r.value]
			if own == p.usual || reported[r.subject] {
				continue
			}
			f := m.Saw("it has %s, and %d of %s %s", r.value, p.usual.hosts, likeHosts(p.hosts, r.place, m.ID), p.usual.predicate())
			f.Subject = finding.Named(r.subject)
			if r.detail != "" {
				f = f.Saw("%s", r.detail)
			}
			if r.address != "" {
				f = f.Fill("PCI_ADDRESS", r.address)
			}
			if excused(c) || !p.singlesOut(own) || !m.alarms(own, p.usual) {
				f.Severity = finding.Note
			}
			c.findings = append(c.findings, f)
		}
	}
}

func (m measure) subjectsIn(findings []finding.Finding) map[string]bool {
	subjects := map[string]bool{}
	for _, f := range findings {
		subjects[f.Subject.Name] = subjects[f.Subject.Name] || f.ID == m.ID
	}
	return subjects
}

func likeHosts(count int, at place, id finding.ID) string {
	if id == oddFirmware.ID {
		return text.Count(count, "host") + " with PSID " + at.psid
	}
	return text.Count(count, "like host")
}

// A tally counts the hosts that have one value in one place.
type tally struct {
	reading
	hosts  int
	better int     // the hosts whose value is worth more
	last   *cohort // so that a host with several such cards counts once
}

func (t *tally) predicate() string {
	if t.hosts == 1 {
		return "has " + t.value
	}
	return "have " + t.value
}

// A poll is all the values in one place.
type poll struct {
	tallies      map[string]*tally
	usual        *tally // the commonest, or of equals the best
	hosts, votes int    // a host with two values has two votes
	strays       int    // the hosts whose value is too rare to be a rule
	ranked       bool
	last         *cohort
}

// singlesOut reports whether a value stands out from the usual one or, as many fleets
// have two batches, from all the common ones or all the better ones.
func (p *poll) singlesOut(own *tally) bool {
	if !p.ranked { // worked out once, so that a fleet in which no two agree takes linear time
		p.rank()
	}
	return isOdd(p.votes-p.usual.hosts, p.usual.hosts) ||
		own.hosts < quorum && isOdd(p.strays, p.votes-p.strays) ||
		isOdd(p.votes-own.better, own.better)
}

func (p *poll) rank() {
	tallies := slices.SortedFunc(maps.Values(p.tallies), func(a, b *tally) int { return cmp.Compare(b.worth, a.worth) })
	votes := 0
	for i, t := range tallies {
		if t.better = votes; i > 0 && t.worth == tallies[i-1].worth {
			t.better = tallies[i-1].better
		}
		if votes += t.hosts; t.hosts < quorum {
			p.strays += t.hosts
		}
	}
	p.ranked = true
}

func (p *poll) count(r reading, c *cohort) {
	t := p.tallies[r.value]
	if t == nil {
		t = &tally{reading: r}
		p.tallies[r.value] = t
	}
	if p.last != c {
		p.hosts, p.last = p.hosts+len(c.members), c
	}
	if t.last != c {
		t.hosts, t.last, p.votes = t.hosts+len(c.members), c, p.votes+len(c.members)
	}
	if p.usual == nil || cmp.Or(t.hosts-p.usual.hosts, cmp.Compare(t.worth, p.usual.worth)) > 0 {
		p.usual = t
	}
}
