package cmd

import (
	"io"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/host/source"
	"github.com/ibdoctor/ibdoctor/internal/subnet/plan"
)

func planFlag() cli.Flag {
	return repeatedFlag{&cli.StringFlag{Name: "plan", Usage: "compare the cables with the cabling plan in `FILE`: CSV, TSV, NDT or xlsx; may be repeated"}}
}

func (inv *invocation) readPlans(names []string) (plans []*plan.Plan, err error) {
	for _, name := range names {
		p, err := parseFile(inv.inputPath(name), func(r io.Reader) (*plan.Plan, error) { return plan.Read(source.Describe(name), r) })
		if err != nil {
			return nil, err
		}
		plans = append(plans, p)
	}
	return plans, nil
}
