package cmd

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/health"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/report"
)

func (inv *invocation) statusCommand() *cli.Command {
	return &cli.Command{
		Name:      "status",
		Usage:     "show adapters and ports, and diagnose them",
		UsageText: "ibdoctor status [DEVICE[:PORT]] [FLAG...]",
		Description: `Starts from the PCI bus, so it finds a card whose driver failed. Name a device
by RDMA name, PCI address, interface or GUID to see all of its fields.
Without root, the subnet manager and the kernel log are listed as not checked.

  sudo ibdoctor
  ibdoctor status mlx5_0:1
  ibdoctor status --from node7.tar.gz --log node7-dmesg.txt`,
		Flags:  withCommonFlags(),
		Action: inv.action(inv.diagnoseHost),
	}
}

func (inv *invocation) diagnoseHost(c *cli.Context, view *render.View) (*report.Report, error) {
	view.Details = c.Args().Present()
	facts, chosen, err := inv.gatherDevice(c, host.Wants{Log: true, Managers: true, Labels: view.Details})
	if err != nil {
		return nil, err
	}
	r := report.New(c.Command.Name, facts.Name, health.Diagnose(facts, chosen))
	r.Adapters = report.Adapters(chosen)
	if r.Status == report.OK {
		r.Summary = summarisePorts(chosen)
	}
	return r, nil
}

func summarisePorts(adapters []host.Adapter) string {
	var ports, active int
	for _, a := range adapters {
		for _, port := range a.Ports {
			ports++
			if port.Active() {
				active++
			}
		}
	}
	return fmt.Sprintf("%d of %s active, and no fault found", active, count(ports, "port"))
}
