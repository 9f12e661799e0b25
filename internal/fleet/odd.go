package fleet

import (
	"cmp"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/text"
)

// A measure is one respect in which like hosts should agree.
type measure struct {
	finding.Finding
	read func(*cohort) []reading
	// alarms says whether a value that stands out is a warning, and not only a note.
	alarms func(odd, usual *tally) bool
	// onlyIfOdd is set if even a note would be noise where hosts are simply divided.
	onlyIfOdd bool
}

func ifWorse(odd, usual *tally) bool { return odd.worth < usual.worth }
func ifRare(odd, usual *tally) bool  { return isRare(odd.hosts, usual.hosts) }
func always(_, _ *tally) bool        { return true }

// compare finds the odd ones out, and adds to the findings of their cohorts.
func compare(cohorts []*cohort, kinds []*kind) {
	for _, k := range kinds {
		for _, m := range []measure{
			{Finding: oddPSID, read: readPSIDs, alarms: ifRare},
			{Finding: oddPCIe, read: readPCIe, alarms: ifWorse},
			{Finding: oddPorts, read: readActivePorts, alarms: ifWorse},
			{Finding: oddRate, read: readRates, alarms: ifWorse},
			{Finding: oddManager, read: readManagers(managerGUID), alarms: ifRare, onlyIfOdd: true},
			{Finding: oddManager, read: readManagers(managerLID), alarms: ifRare, onlyIfOdd: true},
		} {
			m.apply(k.cohorts, func(c *cohort) bool { return c.guest })
		}
	}

	// Firmware goes with the PSID, wherever the card sits. A family that agrees
	// within itself may be held to its own release, as storage often is.
	versions := measure{Finding: oddFirmware, read: readFirmware, alarms: always}
	families := map[string][]*cohort{}
	for _, c := range cohorts {
		families[c.family] = append(families[c.family], c)
	}
	for family, kin := range families {
		if family != "" {
			versions.apply(kin, func(*cohort) bool { return false })
		}
	}
	versions.apply(cohorts, func(c *cohort) bool { return c.family != "" })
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
			own, odd := p.tallies[r.value], isOdd(p.votes-p.usual.hosts, p.usual.hosts)
			if own == p.usual || m.onlyIfOdd && !odd || reported[r.subject] {
				continue
			}
			f := m.Saw("it has %s, and %d of %s %s", r.value, p.usual.hosts, likeHosts(p.hosts, r.place, m.ID), p.usual.predicate())
			f.Subject = r.subject
			if r.detail != "" {
				f = f.Saw("%s", r.detail)
			}
			if r.address != "" {
				f = f.Fill("PCI_ADDRESS", r.address)
			}
			if !odd || excused(c) || !m.alarms(own, p.usual) {
				f.Severity = finding.Note
			}
			c.findings = append(c.findings, f)
		}
	}
}

func (m measure) subjectsIn(findings []finding.Finding) map[string]bool {
	subjects := map[string]bool{}
	for _, f := range findings {
		subjects[f.Subject] = subjects[f.Subject] || f.ID == m.ID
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
	hosts int
	last  *cohort // so that a host with several such cards counts once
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
	last         *cohort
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
