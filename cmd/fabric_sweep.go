package cmd

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/gather"
	"github.com/ibdoctor/ibdoctor/internal/host/health"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/discover"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// sweep maps the subnet of one port. The result lists what was not checked, and says why if the map is empty.
func (inv *invocation) sweep(c *cli.Context, baseline *subnet.Graph, key mad.MKey) (*subnet.Map, finding.Result, error) {
	request := inv.request(c, gather.Wants{Access: true, Through: c.Args().First()})
	if !c.IsSet("deadline") || request.Deadline < defaultDeadline { // --deadline applies to the sweep
		request.Deadline = defaultDeadline
	}
	facts, err := request.Gather(c.Context)
	if err != nil {
		return nil, finding.Result{}, err
	}
	chosen, err := selectDevice(c, facts)
	if err != nil {
		return nil, finding.Result{}, err
	}
	empty := &subnet.Map{Nodes: []subnet.Node{}, Links: []subnet.Link{}}
	ports, result := health.SweepingPorts(facts, chosen)
	if len(ports) == 0 {
		return empty, result, nil
	}
	from := ports[0]
	if baseline != nil {
		from = ports[max(slices.IndexFunc(ports, isOn(baseline.Map)), 0)]
	}

	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, c.Duration("deadline")+c.Duration("sample"))
	defer cancel()
	sweeper := &discover.Sweeper{Window: c.Int("window"), Timeout: c.Duration("timeout"), Sample: c.Duration("sample"), MKey: key}
	if isTerminal(inv.stderr) && os.Getenv("TERM") != "dumb" {
		defer showProgress(inv.stderr, sweeper)()
	}
	o := sweeper.Sweep(ctx, discover.Port{Name: from.Name, Access: from.Subnet.Access.Or(subnet.Access{})})[0]
	found, err := o.Map, o.Err
	if err != nil {
		result.Fail(finding.CheckFabric, finding.Named(from.Name), err.Error())
		return empty, result, nil
	}

	if from.Planarized {
		result.Skip(finding.CheckFabric, finding.Named(from.Name), "the port is planarized, and directed routes reach only one plane")
	}
	if others := slices.DeleteFunc(ports, isOn(found)); found.Finished() {
		reason := "a sweep covers one subnet, and these ports are on another"
		if !found.IsComplete() {
			reason += ", or behind a node that does not respond"
		}
		for _, port := range others {
			fix := finding.Run("Sweep from that port too.", "sudo ibdoctor fabric "+finding.Quote(others[0].Name))
			result.Skip(finding.CheckFabric, finding.Named(port.Name), reason, fix)
		}
	}
	return found, result, nil
}

func isOn(m *subnet.Map) func(host.Port) bool {
	guids := map[ib.GUID]bool{}
	for end := range m.Ends() {
		guids[end.PortGUID] = true
	}
	for _, n := range m.Nodes {
		guids[n.PortGUID] = true
	}
	return func(port host.Port) bool { return port.GUID.Known() && guids[port.GUID.Or(0)] }
}

// showProgress keeps one line of a terminal up to date. A quick sweep shows none.
func showProgress(terminal io.Writer, s *discover.Sweeper) (stop func()) {
	const eraseLine = "\r\x1b[K"
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		erase := ""
		for wait := time.Second; ; wait, erase = time.Second/5, eraseLine {
			select {
			case <-stopping:
				fmt.Fprint(terminal, erase)
				return
			case <-time.After(wait):
			}
			phase := "sweeping"
			if s.Sampling.Load() {
				phase = "sampling the counters"
			}
			fmt.Fprintf(terminal, "%s%s: %d nodes, %d cables, %d MADs", eraseLine, phase,
				s.Nodes.Load(), s.Cables.Load(), s.Packets.Load())
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}
