package text

import (
	"cmp"
	"fmt"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

func (p *page) subnets(subnets []report.Subnet) {
	for _, subnet := range subnets {
		shortName := func(port string) string { return shorten(render.Printable(port), p.Width/2) }
		heading := "subnet of " + words.Names(subnet.Ports, len(subnet.Ports), shortName)
		switch {
		case len(subnet.SMs) == 0 && subnet.Search == nil:
			heading += ": no SM is known, and no search was made"
		case len(subnet.SMs) == 0:
			heading += ": no SM was found"
		case subnet.SA == report.Silent:
			heading += ": the SA does not respond"
		case subnet.SA != "":
			heading += ": the SA responds"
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
				cmp.Or(m.Description, unknown), cmp.Or(nonZero(m.LID), none), cmp.Or(nonZero(m.GUID), unknown),
				cmp.Or(value(m.Priority), unknown), m.State,
			})
		}
		p.rows([]string{"SM", "LID", "GUID", "PRIORITY", "STATE"}, rows)
	}
}

var eventStyles = map[report.EventKind]style{report.Cleared: green, report.Handover: bold, report.Unknown: yellow}

// events writes one unwrapped line for each event, since they are read in logs and with grep.
func (p *page) events(events []report.Event) {
	for _, e := range events {
		s := cmp.Or(eventStyles[e.Kind], severityStyles[finding.Severity(e.Kind)])
		if e.Subject != "" {
			e.Text = e.Subject + ": " + e.Text
		}
		p.line(e.Time.Format(time.DateTime) + "  " + p.paint(s, fmt.Sprintf("%-*s", labelWidth, e.Kind)) + "  " + render.Printable(e.Text))
	}
}
