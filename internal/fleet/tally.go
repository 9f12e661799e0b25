package fleet

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// quorum is the fewest hosts whose agreement sets a standard. A family has more hosts, so that one can differ.
const quorum = 3

// isOutlier reports whether the hosts that differ are few enough, compared with those that agree.
func isOutlier(others, usual int) bool { return usual >= quorum && usual >= quorum*others }

// isRare reports whether the hosts are too few to be a second batch of hardware.
func isRare(hosts, usual int) bool { return hosts <= max(quorum, usual/10) }

// isException reports whether the better hosts are too few to set the standard for all.
func isException(better, all int) bool { return better == 1 && all > quorum || 100*better < all }

// A tally counts the hosts that have one value in one place.
type tally struct {
	reading
	hosts  int
	better int     // the hosts that have a better value
	above  *tally  // the most frequent of those values, or nil
	warned bool    // by an earlier comparison
	last   *cohort // so that a host with several such HCAs counts once
}

// A distribution is all the values in one place.
type distribution struct {
	tallies      map[string]*tally
	usual        *tally // the most frequent; in a tie, the best
	best         *tally
	hosts, votes int // a host with two values has two votes
	rare         int // the hosts whose value fewer than a quorum have
	last         *cohort
}

func (m metric) distributions(cohorts []*cohort, readings [][]reading) map[place]*distribution {
	distributions := map[place]*distribution{}
	for i, c := range cohorts {
		reported := c.reported(m.ID)
		isWarned := func(name string) bool { return reported[name] == finding.Warning }
		for _, r := range readings[i] {
			if distributions[r.place] == nil {
				distributions[r.place] = &distribution{tallies: map[string]*tally{}}
			}
			t := distributions[r.place].count(r, c)
			t.warned = t.warned || slices.ContainsFunc(r.parts, func(p part) bool { return isWarned(p.name) })
		}
	}
	for _, d := range distributions {
		d.rank()
	}
	return distributions
}

func (d *distribution) count(r reading, c *cohort) *tally {
	t := d.tallies[r.value]
	if t == nil {
		t = &tally{reading: r}
		d.tallies[r.value] = t
	}
	if d.last != c {
		d.last = c
		d.hosts += len(c.members)
	}
	if t.last != c {
		t.last = c
		t.hosts += len(c.members)
		d.votes += len(c.members)
	}
	if d.usual == nil || cmp.Or(t.hosts-d.usual.hosts, cmp.Compare(t.score, d.usual.score)) > 0 {
		d.usual = t
	}
	return t
}

// rank runs once for all values, so that a fleet in which no two hosts agree takes linear time.
func (d *distribution) rank() {
	bestFirst := func(a, b *tally) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.value, b.value)) }
	tallies := slices.SortedFunc(maps.Values(d.tallies), bestFirst)
	d.best = tallies[0]
	votes := 0
	var mostFrequent *tally
	for i, t := range tallies {
		t.better, t.above = votes, mostFrequent
		if i > 0 && t.score == tallies[i-1].score {
			t.better, t.above = tallies[i-1].better, tallies[i-1].above
		}
		votes += t.hosts
		if mostFrequent == nil || t.hosts > mostFrequent.hosts {
			mostFrequent = t
		}
		if t.hosts < quorum {
			d.rare += t.hosts
		}
	}
}

// hasOutlier reports whether a value is an outlier against the usual one. Many fleets have two
// batches of hardware, so it also tests against all common values, and against all better ones.
func (d *distribution) hasOutlier(own *tally) bool {
	return isOutlier(d.votes-d.usual.hosts, d.usual.hosts) ||
		own.hosts < quorum && isOutlier(d.rare, d.votes-d.rare) ||
		isOutlier(d.votes-own.better, own.better)
}
