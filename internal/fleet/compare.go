package fleet

import (
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// A measure is one respect in which like hosts should agree.
type measure struct {
	*finding.Kind
	read func(*cohort) []reading
	// ranked is true if less is worse. Otherwise a value can only be rare.
	ranked bool
}

// A standard picks the value that a cohort's is held against, if any, and says whether the difference is a warning.
type standard func(m measure, p *poll, own *tally, c *cohort) (against *tally, warns bool)

// compare finds the odd ones out, and adds to the findings of their cohorts.
// The hosts that are most alike come first, and a later comparison repeats nothing.
func compare(cohorts []*cohort, kinds []*kind) {
	measures := []measure{
		{oddPSID, readPSIDs, false},
		{oddPCIe, readPCIe, true},
		{oddPorts, readActivePorts, true},
		{oddRate, readRates, true},
		{oddManager, readManagers(managerGUID), false},
		{oddManager, readManagers(managerLID), false},
	}
	applyAll := func(cohorts []*cohort, s standard) {
		for _, m := range measures {
			m.apply(cohorts, s)
		}
	}
	findMissingCards(cohorts)
	layouts := map[string][]*cohort{}
	for _, k := range kinds {
		for _, c := range k.cohorts {
			c.usual = k.cards()
		}
		for _, alike := range byPattern(k.cohorts) {
			applyAll(alike, betterNamesakes)
			findLostPorts(alike)
		}
		applyAll(k.cohorts, majority(func(c *cohort) bool { return c.guest }))
		layouts[layoutOf(k.cards())] = append(layouts[layoutOf(k.cards())], k.cohorts...)
	}
	// Families with the same hardware may be one kind, named by racks, or may serve different purposes.
	for _, relatives := range layouts {
		applyAll(relatives, majority(func(*cohort) bool { return true }))
	}

	// Firmware goes with the PSID, wherever the card sits. A family that agrees
	// within itself may be held to its own release, as storage often is.
	versions := measure{oddFirmware, readFirmware, true}
	for _, namesakes := range byPattern(cohorts) {
		versions.apply(namesakes, newest(func(*cohort) bool { return false }))
	}
	versions.apply(cohorts, newest(func(c *cohort) bool { return c.pattern != "" }))
}

// betterNamesakes warns however many share a worse value, unless the better hosts are an exception.
func betterNamesakes(m measure, p *poll, own *tally, _ *cohort) (*tally, bool) {
	if !m.ranked || own.better == 0 || isException(own.better, p.hosts) {
		return nil, false
	}
	return own.above, true
}

// newest makes no exception: no host is ever held to an older version.
func newest(excused func(*cohort) bool) standard {
	return func(_ measure, p *poll, own *tally, c *cohort) (*tally, bool) {
		if own.better == 0 {
			return nil, false
		}
		return p.best, !excused(c)
	}
}

// majority is for values that have no order, and for hosts whose names do not show that they should be alike.
func majority(excused func(*cohort) bool) standard {
	return func(m measure, p *poll, own *tally, c *cohort) (*tally, bool) {
		if own == p.usual || own.worth > p.usual.worth && p.usual.warned {
			return nil, false
		}
		suspect := isRare(own.hosts, p.usual.hosts)
		if m.ranked {
			suspect = own.worth < p.usual.worth
		}
		return p.usual, suspect && p.singlesOut(own) && !excused(c)
	}
}

func (m measure) apply(cohorts []*cohort, s standard) {
	if len(cohorts) < 2 {
		return
	}
	readings := make([][]reading, len(cohorts))
	for i, c := range cohorts {
		readings[i] = m.read(c)
	}
	polls := m.takePolls(cohorts, readings)
	for i, c := range cohorts {
		reported := c.reported(m.ID)
		for _, r := range readings[i] {
			p := polls[r.place]
			against, warns := s(m, p, p.tallies[r.value], c)
			if against == nil {
				continue
			}
			f := m.Saw("it has %s, and %d of %s %s", r.value, against.hosts, likeHosts(p.hosts, r.place, m.ID), against.predicate())
			if r.address != "" {
				f = f.Fill("PCI_ADDRESS", r.address)
			}
			if !warns {
				f.Severity = finding.Note
			}
			for _, name := range r.subjects(against.reading) {
				if reported[name] == "" {
					f.Subject = c.subject(name)
					c.findings = append(c.findings, f)
				}
			}
		}
	}
}

// reported gives the severity of each subject on which the cohort has such a finding.
func (c *cohort) reported(id finding.ID) map[string]finding.Severity {
	subjects := map[string]finding.Severity{}
	for _, f := range c.findings {
		if f.ID == id {
			subjects[f.Subject.Name] = f.Severity
		}
	}
	return subjects
}

func likeHosts(count int, at place, id finding.ID) string {
	if id == oddFirmware.ID {
		return words.Count(count, "host") + " with PSID " + at.psid
	}
	return words.Count(count, "like host")
}
