package cmd

import (
	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/report"
)

func (inv *invocation) checkCommand() *cli.Command {
	return &cli.Command{
		Name:      "check",
		Usage:     "diagnose for cron and monitors: silent when healthy",
		UsageText: "ibdoctor check [FLAG...]",
		Description: `Applies the rules of status. A healthy host prints nothing and exits 0; any
other prints its findings and exits 1, 2 or 3. With --json it always prints.

  */10 * * * * root /usr/local/bin/ibdoctor check
  clush -a ibdoctor check --json`,
		Flags: withMonitorFlags(),
		Action: inv.action(func(c *cli.Context, view *render.View) (*report.Report, error) {
			if c.Args().Present() {
				return nil, misuse(c, "check takes no arguments")
			}
			view.AlarmsOnly = true
			return inv.diagnoseHost(c, view)
		}),
	}
}
