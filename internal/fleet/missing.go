package fleet

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// findMissingHCAs warns of hosts that have only some of the HCAs of similar hosts.
func findMissingHCAs(cohorts []*cohort) {
	for _, samePattern := range byPattern(cohorts) {
		findMissingAmong(samePattern, func(withMore, own int) bool { return !isException(withMore, withMore+own) })
	}
	withoutFamily := slices.DeleteFunc(slices.Clone(cohorts), func(c *cohort) bool { return c.family != "" })
	findMissingAmong(withoutFamily, func(withMore, own int) bool { return isOutlier(own, withMore) })
}

// findMissingAmong calls enough to decide whether the hosts with more HCAs set the standard for those with fewer.
func findMissingAmong(cohorts []*cohort, enough func(withMore, own int) bool) {
	layouts := byLayout(cohorts)
	for _, own := range layouts {
		for _, c := range own.cohorts {
			var mostFrequent []finding.Finding
			withMore := 0
			for _, other := range layouts[:min(len(layouts), maxCandidates)] {
				findings := c.missingFrom(other)
				if findings != nil {
					withMore += other.size
				}
				if mostFrequent == nil {
					mostFrequent = findings
				}
			}
			if withMore > 0 && enough(withMore, own.size) && len(c.reported(oddHCAMissing.ID)) == 0 {
				c.findings = append(c.findings, mostFrequent...)
			}
		}
	}
}

// missingFrom returns nil unless the cohort's HCAs are a proper subset of the kind's.
func (c *cohort) missingFrom(k *kind) (findings []finding.Finding) {
	if len(c.HCAs) >= len(k.hcas()) {
		return nil
	}
	f := oddHCAMissing.Saw("it has %s, and %s %s %d",
		words.Count(len(c.HCAs), "adapter"), words.Count(k.size, "similar host"), hasOrHave(k.size), len(k.hcas()))
	_, missing, fits := match(c.HCAs, k.hcas(), true)
	if !fits {
		if _, _, fits := match(c.HCAs, k.hcas(), false); fits { // it is unknown which HCA is missing
			return []finding.Finding{f}
		}
		return nil
	}
	const maxNamed = 4
	describe := func(c hca) string { return fmt.Sprintf("the %s at %s", cmp.Or(c.Model, "adapter"), c.PCI) }
	f = f.Saw("it lacks %s", words.Names(missing, maxNamed, describe))
	for _, lost := range missing {
		f.Subject = finding.Named(string(lost.PCI))
		f.Subject.Aliases = []finding.Alias{{Name: string(lost.PCI)}, {Name: lost.Name}, {Name: lost.PSID}}
		findings = append(findings, f)
	}
	return findings
}

// findLostPorts needs no healthy host to compare with, so it detects an outage of all hosts.
func findLostPorts(cohorts []*cohort) {
	for _, c := range cohorts {
		reported := c.reported(oddPorts.ID)
		for _, hca := range c.HCAs {
			for _, p := range hca.Ports {
				if !p.WasInUse || reported[hca.portName(p)] != "" {
					continue
				}
				f := oddPorts.On(c.subject(hca.portName(p))).Saw("it is Down, but still has the LID that an SM assigned")
				f.Title = "a port that was in use is down"
				c.findings = append(c.findings, f)
			}
		}
	}
}
