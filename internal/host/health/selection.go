package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/group"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// libraries pairs the settings by which each library chooses its ports and its GID.
var libraries = []struct{ devices, gidIndex host.VariableName }{
	{host.NCCLDevices, host.NCCLGIDIndex},
	{host.UCXDevices, host.UCXGIDIndex},
}

// offeredPorts lists the Active ports that a program here would find.
func (p *pass) offeredPorts() []ownPort {
	return activePorts(slices.DeleteFunc(slices.Clone(p.all), func(a host.Adapter) bool {
		return a.Role != host.DataRole && a.Role != host.VFRole || p.lacksNode(a)
	}))
}

// selectedPorts lists those that a setting leaves to its library.
func (p *pass) selectedPorts(name host.VariableName) []ownPort {
	s, isComplete := p.facts.Variable(name).Selection()
	return slices.DeleteFunc(p.offeredPorts(), func(port ownPort) bool { return !isComplete || !s.Has(port.adapter.Device.Name, port.Number) })
}

var deviceSettingWrong = addressRules.Add(40, finding.Kind{
	ID: "device-setting-wrong", Severity: finding.Warning, Affects: finding.Host, Needs: finding.CheckPorts,
	Title: "a setting of NCCL or UCX names a port that is missing or down",
	Why:   "The library leaves it out, and so runs on fewer rails. With no port left, it falls back to TCP or fails.",
	Causes: []finding.Cause{
		{Text: "The setting was written for another kind of host, or the devices have other names here.", Test: finding.Do("Correct it, or unset it.")},
		{Text: "An adapter is missing, or its port has no link.", Test: finding.Run("Compare the adapters with those of a similar host.", "lspci -nn")},
	},
}, func(p *pass) {
	offered, active := p.offeredPorts(), activePorts(p.all) // one list often serves all pods, of which each is given a part
	if len(offered) == 0 || !p.wholeHost() || p.facts.TimedOut {
		return
	}
	f := p.rule.New()
	for _, library := range libraries {
		v := p.facts.Variable(library.devices)
		s, isComplete := v.Selection()
		missing := slices.DeleteFunc(slices.Clone(s.Patterns), func(pattern host.PortPattern) bool {
			return s.Excludes || slices.ContainsFunc(active, func(port ownPort) bool { return pattern.Matches(port.adapter.Device.Name, port.Number) })
		})
		switch {
		case isComplete && len(p.selectedPorts(v.Name)) == 0:
			f = f.Saw("%s selects none of the Active ports", v)
		case len(missing) > 0:
			f = f.Saw("%s names %s, which is missing or not Active", v, words.Names(missing, maxNamed, func(m host.PortPattern) string { return m.Text }))
		}
	}
	if len(f.Seen) > 0 {
		p.reportAfterBoot(f.Saw("the Active ports are %s", namesOfPorts(offered)))
	}
})

// UCX compares an entry with DEVICE:PORT, and only from 1.21 on also with DEVICE.
var _ = addressRules.Attach(41, deviceSettingWrong, func(p *pass) {
	v := p.facts.Variable(host.UCXDevices)
	s, _ := v.Selection()
	bare := slices.DeleteFunc(s.Patterns, func(pattern host.PortPattern) bool { return strings.Contains(pattern.Text, ":") })
	isReported := slices.ContainsFunc(p.Findings, func(f finding.Finding) bool { return f.ID == p.rule.ID })
	if len(bare) == 0 || isReported || len(p.offeredPorts()) == 0 || !p.wholeHost() {
		return
	}
	f := p.rule.Saw("%s gives no port for %s", v, words.Names(bare, maxNamed, func(m host.PortPattern) string { return m.Text }))
	f.Title = "a setting of UCX names a device without its port"
	f.Why = "Before release 1.21, UCX matches no port to such an entry."
	f.Causes, f.Fix = nil, []finding.Step{finding.Do("Add the port to each name, as in mlx5_0:1, which every release takes.")}
	p.report(f)
})

var _ = addressRules.Add(42, finding.Kind{
	ID: "gid-setting-wrong", Severity: finding.Warning, Affects: finding.Host, Needs: finding.CheckPorts,
	Title: "a setting of NCCL or UCX names an empty GID index",
	Why:   "The library uses that index on every RoCE port, and fails to connect where it is empty.",
	Fix:   []finding.Step{finding.Do("Unset it. Recent releases of both libraries choose an index for each port.")},
}, func(p *pass) {
	mayBeSpare := p.spareRoCEPorts()
	for _, library := range libraries {
		v := p.facts.Variable(library.gidIndex)
		if _, isSet := v.Index(); isSet {
			p.judgeGIDSetting(v, slices.DeleteFunc(p.selectedPorts(library.devices), func(port ownPort) bool {
				usable, known := hasUsableGID(port.Port).Get()
				return !known || !p.isChosenPort(port) || !usable && mayBeSpare(port)
			}))
		}
	}
})

func (p *pass) judgeGIDSetting(v host.Variable, ports []ownPort) {
	index, _ := v.Index()
	var empty, unrouted []ownPort
	for _, port := range ports {
		table, _ := port.GIDs.Get()
		best, usable := table.Best()
		switch at := slices.IndexFunc(table.Entries, func(e hw.GIDEntry) bool { return e.Index == index && !e.Foreign }); {
		case at < 0 && table.Whole:
			empty = append(empty, port)
		case at >= 0 && usable && (table.Entries[at].Kind == hw.LinkLocalGID || table.Entries[at].RoCE < best.RoCE):
			unrouted = append(unrouted, port)
		}
	}
	f := p.rule.New()
	switch {
	case empty != nil:
		ports, f = empty, f.Saw("%s, but there is no GID at that index on %s", v, namesOfPorts(empty))
	case unrouted != nil:
		ports, f = unrouted, f.Saw("%s, which is link-local or of RoCE v1 on %s", v, namesOfPorts(unrouted))
		f.Severity, f.Title, f.Why = finding.Note, "a setting of NCCL or UCX names a GID that is not routed", "That works only within one Ethernet segment."
	default:
		return
	}
	f.Subject = ports[0].adapter.PortSubject(ports[0].Port)
	if best, usable := ports[0].GIDs.Or(hw.GIDTable{}).Best(); usable {
		f = f.ThenDo(finding.Do(fmt.Sprintf("Or set %s=%d.", v.Name, best.Index)))
	} else {
		f = f.WithCauses(noIPAddress, otherNamespace)
	}
	switch {
	case slices.ContainsFunc(p.Findings, func(other finding.Finding) bool { return other.SameAs(f) && other.Severity == f.Severity }):
	case f.Alarms():
		p.reportAfterBoot(f)
	default:
		p.report(f)
	}
}

var _ = addressRules.Add(44, finding.Kind{
	ID: "ports-mixed", Severity: finding.Note, Affects: finding.Host, Needs: finding.CheckPorts,
	Title: "the Active ports differ in speed or link layer",
	Why: "NCCL opens every Active port, and gives each GPU those with the most bandwidth on the way to it. It fails if two hosts pick different link layers. " +
		"UCX ranks the ports by bandwidth and latency, and spreads large messages over the best two. Neither knows which ports reach the other hosts.",
	Fix: []finding.Step{finding.Do("Tell them which ports to use, with NCCL_IB_HCA and UCX_NET_DEVICES.")},
}, func(p *pass) {
	ports, f := p.offeredPorts(), p.rule.New()
	var parts []string
	for _, library := range libraries {
		if v := p.facts.Variable(library.devices); v.Value != "" { // someone has thought of it
			if ports = p.selectedPorts(v.Name); len(bySpeed(ports)) > 1 {
				parts = append(parts, v.String()+" selects all of these")
				break
			}
		}
	}
	classes := bySpeed(ports)
	if len(classes) < 2 {
		return
	}
	for _, class := range classes[:min(len(classes), maxNamed)] {
		parts = append(parts, fmt.Sprintf("%g Gb/s %s: %s", class.gbps, class.layer, namesOfPorts(class.ports)))
	}
	var names []string
	for _, port := range classes[0].ports {
		names = append(names, port.Name)
	}
	list := strings.Join(names, ",")
	settings := fmt.Sprintf("%s=%s %s=%s", host.NCCLDevices, finding.Quote("="+list), host.UCXDevices, finding.Quote(list))
	f.Fix = []finding.Step{finding.Run("Set these for the job. The second = makes NCCL match whole names.", "export "+settings)}
	p.report(f.Saw("%s; for only the first kind, set %s", strings.Join(parts, "; "), settings)) // only the first line of a note is shown
})

// A speedClass is the ports of one link layer and one rate.
type speedClass struct {
	layer ib.LinkLayer
	gbps  float64
	ports []ownPort
}

// unusable is 1 if none of the ports has an address.
func (c speedClass) unusable() int {
	if slices.ContainsFunc(c.ports, func(port ownPort) bool { return hasUsableGID(port.Port).Or(true) }) {
		return 0
	}
	return 1
}

// bySpeed puts the fastest usable class first. A link that runs below the others of its board is a fault of its own, and stays in their class.
func bySpeed(ports []ownPort) (classes []speedClass) {
	ports = slices.DeleteFunc(slices.Clone(ports), func(port ownPort) bool { return port.portType().gbps == 0 || port.portType().layer == "" })
	atAnyRate := func(port ownPort) portType {
		return portType{board: port.portType().board, layer: port.portType().layer}
	}
	best := map[portType]float64{}
	for _, port := range ports {
		best[atAnyRate(port)] = max(best[atAnyRate(port)], port.portType().gbps)
	}
	classOf := func(port ownPort) portType {
		if t := port.portType(); t.board == "" {
			return portType{layer: t.layer, gbps: t.gbps}
		}
		return portType{layer: port.portType().layer, gbps: best[atAnyRate(port)]}
	}
	for _, same := range group.By(ports, classOf) {
		classes = append(classes, speedClass{classOf(same[0]).layer, classOf(same[0]).gbps, same})
	}
	slices.SortStableFunc(classes, func(a, b speedClass) int {
		return cmp.Or(a.unusable()-b.unusable(), cmp.Compare(b.gbps, a.gbps), len(b.ports)-len(a.ports), cmp.Compare(b.layer, a.layer))
	})
	return classes
}
