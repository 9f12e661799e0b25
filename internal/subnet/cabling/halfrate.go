package cabling

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
)

// likeCards are the adapters of one model whose links could run at one rate.
type likeCards struct {
	host  string // empty for those of the whole fabric
	model model
	best  ib.Rate
}

type rateTally struct{ all, aboveHalf int }

// mayBeHalfRateCard is for an adapter's link on four lanes at half its best rate, which is all that an
// HDR100 or NDR200 card can do. Before HDR no card claimed more than it could do.
func (p *pass) mayBeHalfRateCard(l *subnet.Link, t subnet.Training) bool {
	if p.IsSwitch(l.B.GUID) || t.Rate.Lanes != 4 || 2*t.Rate.Gbps != t.Supported.Gbps || t.Supported.Speed.Below("HDR") {
		return false
	}
	return !slices.ContainsFunc(p.peerGroups(l, t), func(peers likeCards) bool {
		tally := p.rateTallies()[peers]
		return 2*tally.aboveHalf > tally.all
	})
}

// peerGroups returns the like cards of an adapter's host, and those of the fabric.
func (p *pass) peerGroups(l *subnet.Link, t subnet.Training) []likeCards {
	n := p.Node(l.B.GUID)
	return []likeCards{{hostOf(n), modelOf(n), t.Supported}, {"", modelOf(n), t.Supported}}
}

func (p *pass) tallyRates() map[likeCards]rateTally {
	tallies := map[likeCards]rateTally{}
	for i := range p.Links {
		l := &p.Links[i]
		t, known := l.Training()
		if !known || !t.Compared || p.IsSwitch(l.B.GUID) {
			continue
		}
		for _, peers := range p.peerGroups(l, t) {
			tally := tallies[peers]
			tally.all++
			if 2*t.Rate.Gbps > t.Supported.Gbps {
				tally.aboveHalf++
			}
			tallies[peers] = tally
		}
	}
	return tallies
}
