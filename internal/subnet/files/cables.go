package files

import (
	"strconv"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
)

// A cableList collects the cables of a file that lists each one at both of its ends.
type cableList struct {
	ends  []listedEnd
	index map[subnet.PortID]int
}

// A listedEnd is a cable as one of its ends lists it.
type listedEnd struct {
	subnet.End
	farID string // the file's name for the far node, until its GUID is known
	far   subnet.PortID
	rate  ib.Rate
}

func newCableList() cableList { return cableList{index: map[subnet.PortID]int{}} }

// add reports false if the port is already listed.
func (c *cableList) add(end listedEnd) bool {
	if _, twice := c.index[end.PortID]; twice {
		return false
	}
	c.index[end.PortID] = len(c.ends)
	c.ends = append(c.ends, end)
	return true
}

// links joins the two ends of each cable. Old files may give them different rates, and the lower one counts.
func (c *cableList) links() []subnet.Link {
	links := make([]subnet.Link, 0, len(c.ends)/2)
	for i, near := range c.ends {
		link, rate := subnet.Link{A: near.End, B: subnet.End{PortID: near.far}}, near.rate
		if at, listed := c.index[near.far]; listed && c.ends[at].far == near.PortID {
			if at < i {
				continue
			}
			far := c.ends[at]
			link.B = far.End
			if far.rate.Lanes != 0 && (rate.Lanes == 0 || far.rate.DataGbps() < rate.DataGbps()) {
				rate = far.rate
			}
		}
		link.Width, link.Speed = rate.Lanes, rate.Speed
		links = append(links, link)
	}
	return links
}

// rateOf is zero for a speed that has no name, which ibnetdiscover prints as ???.
func rateOf(width, speed string) ib.Rate {
	rate, _ := ib.RateOf(int(decimal(width, 8)), ib.Speed(speed))
	return rate
}

// hex parses digits that a pattern has matched. It is zero if there are none.
func hex(digits string) ib.GUID {
	n, _ := strconv.ParseUint(digits, 16, 64)
	return ib.GUID(n)
}

// decimal is zero, which means unknown, for a number that does not fit.
func decimal(digits string, bits int) uint64 {
	n, err := strconv.ParseUint(digits, 10, bits)
	if err != nil {
		return 0
	}
	return n
}
