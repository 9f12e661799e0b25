package health

import (
	"testing"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/sm"
)

// The lab covers the plain cases. These are the ones that it cannot simulate.
func TestDiscoveredSMs(t *testing.T) {
	in := func(lid ib.LID, state ib.SMState) fact.Of[subnet.SMInfo] {
		return fact.Known(subnet.SMInfo{GUID: ib.GUID(lid), State: state})
	}
	queried := func(lid ib.LID, state ib.SMState) subnet.SM {
		return subnet.SM{SMProbe: subnet.SMProbe{LID: lid, Info: in(lid, state)}, GUID: ib.GUID(lid)}
	}
	var (
		saSilent, saUp = lacking[uint8](fact.TimedOut), fact.Known[uint8](2)
		whole          = fact.Known(subnet.SMSearch{Switches: 1, Finished: true})
		master         = queried(1, ib.Master).SMProbe
		dead           = subnet.SMProbe{LID: 1, Info: lacking[subnet.SMInfo](fact.Absent), SA: saSilent}
		dropped        = subnet.SMProbe{LID: 1, Info: lacking[subnet.SMInfo](fact.TimedOut), SA: saUp}
		slow           = subnet.SMProbe{LID: 1, Info: lacking[subnet.SMInfo](fact.TimedOut), Description: fact.Known("n"), SA: saSilent}
		listedOnly     = subnet.SM{SMProbe: subnet.SMProbe{LID: 1}, GUID: 1, Listed: in(1, ib.Master)}
	)
	for name, c := range map[string]struct {
		probe      subnet.SMProbe
		discovery  subnet.SMDiscovery
		want       string
		listIsOpen bool
	}{
		"M_Key":             {dropped, subnet.SMDiscovery{SA: saUp, Listed: fact.Known(1), SMs: []subnet.SM{listedOnly}}, "", true},
		"tables withheld":   {master, subnet.SMDiscovery{SA: saUp, Listed: lacking[int](fact.TimedOut), Search: whole}, "", false},
		"search cut short":  {master, subnet.SMDiscovery{SA: saSilent, Search: fact.Known(subnet.SMSearch{})}, "sa-silent@mlx5_0:1", true},
		"a silent switch":   {dead, subnet.SMDiscovery{Search: fact.Known(subnet.SMSearch{Silent: 1, Finished: true})}, "sm-dead@mlx5_0:1", true},
		"just taken over":   {dead, subnet.SMDiscovery{SA: saSilent, Search: whole, SMs: []subnet.SM{queried(2, ib.Master)}}, "sm-out-of-reach@mlx5_0:1", false},
		"answered at last":  {slow, subnet.SMDiscovery{SA: saSilent, Search: whole, SMs: []subnet.SM{queried(1, ib.Master)}}, "sa-silent@mlx5_0:1", false},
		"restarting":        {queried(1, ib.Discovering).SMProbe, subnet.SMDiscovery{Search: whole}, "sm-not-master@mlx5_0:1", false},
		"inactive standby":  {dead, subnet.SMDiscovery{Search: whole, SMs: []subnet.SM{queried(2, ib.NotActive)}}, "sm-dead@mlx5_0:1 sm-no-takeover@mlx5_0:1", false},
		"no LID to ask for": {subnet.SMProbe{}, subnet.SMDiscovery{Search: whole}, "no-subnet-manager@mlx5_0:1", false},
	} {
		facts := gathered(t, healthy)
		facts.Live = true
		facts.SubnetInfo["mlx5_0:1"] = host.SubnetInfo{UmadDevice: fact.Known("umad0"), Opened: fact.Known(true), Probe: fact.Known(c.probe), Discovery: fact.Known(c.discovery)}
		result := diagnoseSMs(facts)
		if got := alarmsOf(result); got != c.want || skips(result, sm.CheckOthers) != c.listIsOpen {
			t.Errorf("%s: got %q and %v, want %q", name, got, result.NotChecked, c.want)
		}
	}
}

func TestAnUnconfiguredPortAffectsTheHost(t *testing.T) {
	for _, farSwitch := range []ib.GUID{1, 2} {
		facts := gathered(t, healthy+"[sys/class/infiniband/mlx5_1/ports/1]\nstate = 2: INIT\nphys_state = 5: LinkUp\nrate = 200 Gb/sec (4X HDR)")
		facts.SubnetInfo["mlx5_0:1"] = host.SubnetInfo{
			Probe:     fact.Known(subnet.SMProbe{Info: fact.Known(subnet.SMInfo{State: ib.Master})}),
			Neighbour: fact.Known(subnet.Neighbour{GUID: 1, Type: ib.Switch}),
		}
		facts.SubnetInfo["mlx5_1:1"] = host.SubnetInfo{Neighbour: fact.Known(subnet.Neighbour{GUID: farSwitch, Type: ib.Switch})}
		if f := diagnose(facts).Findings[0]; f.ID != sm.Missing.ID || f.Affects != finding.Host {
			t.Errorf("on switch %d: got %+v", farSwitch, f)
		}
	}
}
