package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/link"
	"github.com/ibdoctor/ibdoctor/internal/subnet/routing"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// Paths is the report of path.
type Paths struct {
	Envelope
	// Paths has two for each pair of ports: there, and back.
	Paths []Path `json:"paths"`
}

// A Path is one direction between two ports.
type Path struct {
	From    PathEnd         `json:"from"`
	To      PathEnd         `json:"to"`
	Reaches *bool           `json:"reaches"` // null if that is not known
	Route   routing.Outcome `json:"route"`
	Hops    []PathHop       `json:"hops"`
	Cables  []PathCable     `json:"cables"`
	PKey    string          `json:"pkey,omitempty"`
	SL      *uint8          `json:"sl,omitempty"`
	MTU     int             `json:"mtu,omitempty"`
	// MayAdapt is true unless adaptive routing is known to be off. Packets may then take OthersAsShort other ways.
	MayAdapt      bool `json:"may_adapt"`
	OthersAsShort int  `json:"others_as_short"`

	StopsAt string            `json:"-"` // the switch that has no entry, or whose entry is not known
	Alarms  []finding.Finding `json:"-"` // of its pair
}

// A PathEnd is a port that was named.
type PathEnd struct {
	subnet.PortID
	LID  ib.LID `json:"lid,omitempty"`
	Name string `json:"name"`
}

// A PathHop is a switch on the way.
type PathHop struct {
	subnet.Hop
	Name string `json:"name"`
}

// A PathCable is a cable on the way. Its errors and its BER are those of both ends.
type PathCable struct {
	subnet.PortID                // by which the packet enters it
	Far           *subnet.PortID `json:"far,omitempty"` // nil if there is no link
	Rate          ib.Rate        `json:"rate,omitzero"`
	Errors        *uint64        `json:"physical_errors,omitempty"`
	RawBER        *float64       `json:"raw_ber,omitempty"`
	Weakest       bool           `json:"weakest,omitempty"`

	Names    [2]string `json:"-"`
	hasAlarm bool
}

// Add adds both directions of a pair. The listing is of the whole subnet, and g may be of a part.
func (r *Paths) Add(p *routing.Path, g, listing *subnet.Graph, mayAdapt bool) {
	ends := [2]PathEnd{{p.From.PortID, p.From.LID, p.From.Name}, {p.To.PortID, p.To.LID, p.To.Name}}
	ways, switches := routing.CountShortest(listing, p.From.PortID, p.To.PortID)
	for i, d := range p.Directions {
		path := Path{From: ends[i], To: ends[1-i], Route: d.Outcome, Hops: []PathHop{}, SL: d.SL, MTU: p.MTU, MayAdapt: mayAdapt, OthersAsShort: ways}
		if d.IsBlocked || d.Outcome != routing.Unread {
			path.Reaches = new(!d.IsBlocked && d.Outcome == routing.Arrives)
		}
		if p.PKey != 0 {
			path.PKey = p.PKey.String()
		}
		if d.Outcome == routing.Arrives && len(d.Hops) == switches {
			path.OthersAsShort = max(ways-1, 0)
		}
		for _, hop := range d.Hops {
			path.Hops = append(path.Hops, PathHop{hop, g.Name(hop.GUID)})
		}
		if d.Outcome == routing.NoEntry || d.Outcome == routing.Unread && d.At.Port == 0 {
			path.StopsAt = g.Name(d.At.GUID)
		}
		path.Alarms = slices.DeleteFunc(slices.Clone(p.Findings), func(f finding.Finding) bool { return !f.Alarms() })
		path.Cables = cablesOf(g, d.Route, path.Alarms)
		r.Paths = append(r.Paths, path)
	}
}

func cablesOf(g *subnet.Graph, route routing.Route, alarms []finding.Finding) []PathCable {
	// With panel labels the table is too wide for a terminal, and shortening a cell would cut out the port's number.
	nameOf := func(p subnet.PortID) string { return fmt.Sprintf("%s port %d", g.Name(p.GUID), p.Port) }
	cables := []PathCable{}
	for _, exit := range route.Exits() {
		if !g.Has(exit.GUID) {
			continue
		}
		cable := PathCable{PortID: exit, Names: [2]string{nameOf(exit)}}
		if c, cabled := g.CableAt(exit); cabled {
			cable.Far, cable.Names[1] = &c.Far.PortID, nameOf(c.Far.PortID)
			cable.Rate, _ = c.Rate()
			for _, end := range c.Ends() {
				if end.Errors != nil {
					cable.Errors = new(c.PhysicalErrors())
				}
				if end.BER != nil && end.BER.Raw != nil && (cable.RawBER == nil || *end.BER.Raw > *cable.RawBER) {
					cable.RawBER = end.BER.Raw
				}
			}
		}
		cable.hasAlarm = slices.ContainsFunc(alarms, func(f finding.Finding) bool {
			return f.Subject.Class == finding.Cable && slices.Contains(f.At, finding.Place(exit))
		})
		cables = append(cables, cable)
	}
	if route.Outcome == routing.Arrives {
		markWeakest(cables)
	}
	return cables
}

// markWeakest marks none if several are equally weak.
func markWeakest(cables []PathCable) {
	weakness := func(c PathCable) []float64 {
		ber := max(*cmp.Or(c.RawBER, new(0.0)), link.HealthyRawBER) // no healthy link is weaker than another
		w := []float64{0, -c.Rate.DataGbps(), ber, float64(*cmp.Or(c.Errors, new(uint64(0))))}
		if c.hasAlarm {
			w[0] = 1
		}
		return w
	}
	for i := range cables {
		cables[i].Weakest = len(cables) > 1 && !slices.ContainsFunc(cables, func(other PathCable) bool {
			return other.PortID != cables[i].PortID && slices.Compare(weakness(other), weakness(cables[i])) >= 0
		})
	}
}

// Conclude sets the verdict, once the pairs have been added.
func (r *Paths) Conclude(e Envelope) {
	r.Envelope = e
	failing := 0
	for pair := range slices.Chunk(r.Paths, 2) {
		if slices.ContainsFunc(pair, func(p Path) bool { return p.Reaches != nil && !*p.Reaches }) {
			failing++
		}
	}
	pairs := len(r.Paths) / 2
	switch {
	case pairs == 0, failing == 0 && (r.Status == verdict.Unknown || slices.ContainsFunc(r.Paths, func(p Path) bool { return p.Reaches == nil })):
	case failing > 0 && r.Status != verdict.Critical:
		r.Summary = "a static route is broken"
	case pairs == 1 && failing == 1:
		r.Summary = fmt.Sprintf("%s and %s cannot communicate", r.Paths[0].From.Name, r.Paths[0].To.Name)
	case pairs == 1:
		r.Summary = fmt.Sprintf("%s and %s reach each other", r.Paths[0].From.Name, r.Paths[0].To.Name)
	case failing > 0:
		r.Summary = fmt.Sprintf("%d of %s of ports cannot communicate", failing, words.Count(pairs, "pair"))
	default:
		r.Summary = fmt.Sprintf("the ports reach each other in each of %d pairs", pairs)
	}
	if alarms := r.Alarms(); r.Summary != "" && len(alarms) > 0 {
		r.Summary += "; " + string(alarms[0].ID)
	}
}
