package text

import (
	"cmp"

	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

func (p *page) subnets(subnets []report.Subnet) {
	for _, subnet := range subnets {
		heading := "subnet of " + words.Names(subnet.Ports, len(subnet.Ports), func(port string) string { return shorten(render.Printable(port), p.Width/2) })
		switch {
		case len(subnet.SMs) == 0:
			heading += ": no manager was seen"
		case subnet.SA == report.Silent:
			heading += ": its SA is silent"
		case subnet.SA != "":
			heading += ": its SA answers"
		}
		if subnet.Search != nil {
			heading += "; searched " + subnet.Search.String()
		}
		p.block()
		p.wrap("", 0, 2, heading)

		var rows [][]string
		for _, m := range subnet.SMs {
			if m.Unconfirmed {
				m.State += unknown
			}
			rows = append(rows, []string{
				cmp.Or(m.Description, unknown), cmp.Or(value(m.LID), none), cmp.Or(value(m.GUID), unknown), cmp.Or(value(m.Priority), unknown), m.State,
			})
		}
		p.rows([]string{"MANAGER", "LID", "GUID", "PRIORITY", "STATE"}, rows)
	}
}
