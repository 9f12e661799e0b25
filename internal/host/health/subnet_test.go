package health

import (
	"testing"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/subnet/discover"
)

// The lab covers the plain cases. These are the ones that it cannot stage.
func TestSurveysAreJudged(t *testing.T) {
	in := func(lid ib.LID, state ib.ManagerState) fact.Of[discover.Manager] {
		return fact.Known(discover.Manager{GUID: ib.GUID(lid), State: state})
	}
	asked := func(lid ib.LID, state ib.ManagerState) discover.Sighting {
		return discover.Sighting{Probe: discover.Probe{LID: lid, Manager: in(lid, state)}, GUID: ib.GUID(lid)}
	}
	var (
		saSilent, saUp = lacking[uint8](fact.TimedOut), fact.Known[uint8](2)
		whole          = fact.Known(discover.Search{Switches: 1, Finished: true})
		master         = asked(1, ib.Master).Probe
		dead           = discover.Probe{LID: 1, Manager: lacking[discover.Manager](fact.Absent), Administrator: saSilent}
		dropped        = discover.Probe{LID: 1, Manager: lacking[discover.Manager](fact.TimedOut), Administrator: saUp}
		slow           = discover.Probe{LID: 1, Manager: lacking[discover.Manager](fact.TimedOut), Description: fact.Known("n"), Administrator: saSilent}
		hearsay        = discover.Sighting{Probe: discover.Probe{LID: 1}, GUID: 1, Listed: in(1, ib.Master)}
	)
	for name, c := range map[string]struct {
		probe      discover.Probe
		survey     discover.Survey
		want       string
		listIsOpen bool
	}{
		"M_Key":             {dropped, discover.Survey{Administrator: saUp, Listed: fact.Known(1), Sightings: []discover.Sighting{hearsay}}, "", true},
		"tables withheld":   {master, discover.Survey{Administrator: saUp, Listed: lacking[int](fact.TimedOut), Search: whole}, "", false},
		"search cut short":  {master, discover.Survey{Administrator: saSilent, Search: fact.Known(discover.Search{})}, "sa-silent@mlx5_0:1", true},
		"a silent switch":   {dead, discover.Survey{Search: fact.Known(discover.Search{Silent: 1, Finished: true})}, "sm-dead@mlx5_0:1", true},
		"just taken over":   {dead, discover.Survey{Administrator: saSilent, Search: whole, Sightings: []discover.Sighting{asked(2, ib.Master)}}, "sm-out-of-reach@mlx5_0:1", false},
		"answered at last":  {slow, discover.Survey{Administrator: saSilent, Search: whole, Sightings: []discover.Sighting{asked(1, ib.Master)}}, "sa-silent@mlx5_0:1", false},
		"restarting":        {asked(1, ib.Discovering).Probe, discover.Survey{Search: whole}, "sm-not-master@mlx5_0:1", false},
		"inactive standby":  {dead, discover.Survey{Search: whole, Sightings: []discover.Sighting{asked(2, ib.Inactive)}}, "sm-dead@mlx5_0:1 sm-no-takeover@mlx5_0:1", false},
		"no LID to ask for": {discover.Probe{}, discover.Survey{Search: whole}, "no-subnet-manager@mlx5_0:1", false},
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
			Probe:     fact.Known(discover.Probe{Manager: fact.Known(discover.Manager{State: ib.Master})}),
			Neighbour: fact.Known(discover.Neighbour{GUID: 1, Type: ib.Switch}),
		}
		facts.Uplinks["mlx5_1:1"] = host.Uplink{Neighbour: fact.Known(discover.Neighbour{GUID: farSwitch, Type: ib.Switch})}
		if f := diagnose(facts).Findings[0]; f.ID != noManager.ID || f.Affects != finding.Host {
			t.Errorf("on switch %d: got %+v", farSwitch, f)
		}
	}
}
