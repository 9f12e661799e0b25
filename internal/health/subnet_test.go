package health

import (
	"testing"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/fabric"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

// The lab covers the plain cases. These are the ones that it cannot stage.
func TestSurveysAreJudged(t *testing.T) {
	in := func(lid ib.LID, state ib.ManagerState) fact.Of[fabric.Manager] {
		return fact.Known(fabric.Manager{GUID: ib.GUID(lid), State: state})
	}
	asked := func(lid ib.LID, state ib.ManagerState) fabric.Sighting {
		return fabric.Sighting{Probe: fabric.Probe{LID: lid, Manager: in(lid, state)}, GUID: ib.GUID(lid)}
	}
	var (
		saSilent, saUp = lacking[uint8](fact.TimedOut), fact.Known[uint8](2)
		whole          = fact.Known(fabric.Search{Switches: 1, Finished: true})
		master         = asked(1, ib.Master).Probe
		dead           = fabric.Probe{LID: 1, Manager: lacking[fabric.Manager](fact.Absent), Administrator: saSilent}
		dropped        = fabric.Probe{LID: 1, Manager: lacking[fabric.Manager](fact.TimedOut), Administrator: saUp}
		slow           = fabric.Probe{LID: 1, Manager: lacking[fabric.Manager](fact.TimedOut), Description: fact.Known("n"), Administrator: saSilent}
		hearsay        = fabric.Sighting{Probe: fabric.Probe{LID: 1}, GUID: 1, Listed: in(1, ib.Master)}
	)
	for name, c := range map[string]struct {
		probe      fabric.Probe
		survey     fabric.Survey
		want       string
		listIsOpen bool
	}{
		"M_Key":             {dropped, fabric.Survey{Administrator: saUp, Listed: fact.Known(1), Sightings: []fabric.Sighting{hearsay}}, "", true},
		"tables withheld":   {master, fabric.Survey{Administrator: saUp, Listed: lacking[int](fact.TimedOut), Search: whole}, "", false},
		"search cut short":  {master, fabric.Survey{Administrator: saSilent, Search: fact.Known(fabric.Search{})}, "sa-silent@mlx5_0:1", true},
		"a silent switch":   {dead, fabric.Survey{Search: fact.Known(fabric.Search{Silent: 1, Finished: true})}, "sm-dead@mlx5_0:1", true},
		"just taken over":   {dead, fabric.Survey{Administrator: saSilent, Search: whole, Sightings: []fabric.Sighting{asked(2, ib.Master)}}, "sm-out-of-reach@mlx5_0:1", false},
		"answered at last":  {slow, fabric.Survey{Administrator: saSilent, Search: whole, Sightings: []fabric.Sighting{asked(1, ib.Master)}}, "sa-silent@mlx5_0:1", false},
		"restarting":        {asked(1, ib.Discovering).Probe, fabric.Survey{Search: whole}, "sm-not-master@mlx5_0:1", false},
		"inactive standby":  {dead, fabric.Survey{Search: whole, Sightings: []fabric.Sighting{asked(2, ib.Inactive)}}, "sm-dead@mlx5_0:1 sm-no-takeover@mlx5_0:1", false},
		"no LID to ask for": {fabric.Probe{}, fabric.Survey{Search: whole}, "no-subnet-manager@mlx5_0:1", false},
	} {
		facts := gathered(t, healthy)
		facts.Live = true
		facts.Uplinks["mlx5_0:1"] = host.Uplink{Node: fact.Known("umad0"), Opened: fact.Known(true), Probe: fact.Known(c.probe), Survey: fact.Known(c.survey)}
		result := diagnoseSMs(facts)
		if got := alarmsOf(result); got != c.want || skips(result, checkOtherManagers) != c.listIsOpen {
			t.Errorf("%s: got %q and %v, want %q", name, got, result.NotChecked, c.want)
		}
	}
}

func TestAnUnconfiguredPortAffectsTheHost(t *testing.T) {
	for _, farSwitch := range []ib.GUID{1, 2} {
		facts := gathered(t, healthy+"[sys/class/infiniband/mlx5_1/ports/1]\nstate = 2: INIT\nphys_state = 5: LinkUp\nrate = 200 Gb/sec (4X HDR)")
		facts.Uplinks["mlx5_0:1"] = host.Uplink{
			Probe:     fact.Known(fabric.Probe{Manager: fact.Known(fabric.Manager{State: ib.Master})}),
			Neighbour: fact.Known(fabric.Neighbour{GUID: 1, Type: ib.Switch}),
		}
		facts.Uplinks["mlx5_1:1"] = host.Uplink{Neighbour: fact.Known(fabric.Neighbour{GUID: farSwitch, Type: ib.Switch})}
		if f := diagnose(facts).Findings[0]; f.ID != noManager.ID || f.Affects != finding.Host {
			t.Errorf("on switch %d: got %+v", farSwitch, f)
		}
	}
}
