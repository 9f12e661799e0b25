package fleet

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// quorum is the fewest hosts whose agreement makes a rule. A family has more, so that one can differ.
const quorum = 3

// isOdd reports whether so many hosts stand out from those that agree.
func isOdd(others, usual int) bool { return usual >= quorum && usual >= quorum*others }

// isRare is for what could also be a second batch of hardware, which comes in numbers.
func isRare(hosts, usual int) bool { return hosts <= max(quorum, usual/10) }

// isException reports whether the hosts that have more are too few to show what all should have.
func isException(better, all int) bool { return better == 1 && all > quorum || 100*better < all }

// A tally counts the hosts that have one value in one place.
type tally struct {
	reading
	hosts  int
	better int     // the hosts whose value is worth more
	above  *tally  // the commonest of those values
	warned bool    // by an earlier comparison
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
	best         *tally
	hosts, votes int // a host with two values has two votes
	strays       int // the hosts whose value is too rare to be a rule
	last         *cohort
}

func (m measure) takePolls(cohorts []*cohort, readings [][]reading) map[place]*poll {
	polls := map[place]*poll{}
	for i, c := range cohorts {
		reported := c.reported(m.ID)
		isWarned := func(name string) bool { return reported[name] == finding.Warning }
		for _, r := range readings[i] {
			if polls[r.place] == nil {
				polls[r.place] = &poll{tallies: map[string]*tally{}}
			}
			t := polls[r.place].count(r, c)
			t.warned = t.warned || slices.ContainsFunc(r.parts, func(p part) bool { return isWarned(p.name) })
		}
	}
	for _, p := range polls {
		p.rank()
	}
	return polls
}

func (p *poll) count(r reading, c *cohort) *tally {
	t := p.tallies[r.value]
	if t == nil {
		t = &tally{reading: r}
		p.tallies[r.value] = t
	}
	if p.last != c {
		p.last = c
		p.hosts += len(c.members)
	}
	if t.last != c {
		t.last = c
		t.hosts += len(c.members)
		p.votes += len(c.members)
	}
	if p.usual == nil || cmp.Or(t.hosts-p.usual.hosts, cmp.Compare(t.worth, p.usual.worth)) > 0 {
		p.usual = t
	}
	return t
}

// rank is worked out once, so that a fleet in which no two agree takes linear time.
func (p *poll) rank() {
	bestFirst := func(a, b *tally) int { return cmp.Or(cmp.Compare(b.worth, a.worth), cmp.Compare(a.value, b.value)) }
	tallies := slices.SortedFunc(maps.Values(p.tallies), bestFirst)
	p.best = tallies[0]
	votes := 0
	var commonest *tally
	for i, t := range tallies {
		t.better, t.above = votes, commonest
		if i > 0 && t.worth == tallies[i-1].worth {
			t.better, t.above = tallies[i-1].better, tallies[i-1].above
		}
		votes += t.hosts
		if commonest == nil || t.hosts > commonest.hosts {
			commonest = t
		}
		if t.hosts < quorum {
			p.strays += t.hosts
		}
	}
}

// singlesOut reports whether a value stands out from the usual one or, as many fleets
// have two batches, from all the common ones or all the better ones.
func (p *poll) singlesOut(own *tally) bool {
	return isOdd(p.votes-p.usual.hosts, p.usual.hosts) ||
		own.hosts < quorum && isOdd(p.strays, p.votes-p.strays) ||
		isOdd(p.votes-own.better, own.better)
}
