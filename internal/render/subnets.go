package render

import (
	"cmp"
	"strconv"

	"github.com/ibdoctor/ibdoctor/internal/report"
)

func (p *page) subnets(subnets []report.Subnet) {
	var rows [][]string
	for _, subnet := range subnets {
		for _, port := range subnet.Ports {
			if len(subnet.Managers) == 0 {
				rows = append(rows, []string{port, "none", none, none, none, none})
			}
			for _, m := range subnet.Managers {
				rows = append(rows, []string{
					port, cmp.Or(m.Description, unknown), strconv.Itoa(int(m.LID)),
					cmp.Or(value(m.GUID), unknown), cmp.Or(value(m.Priority), unknown), m.State,
				})
			}
		}
	}
	p.table([]string{"PORT", "MANAGER", "LID", "GUID", "PRIORITY", "STATE"}, rows)
}
