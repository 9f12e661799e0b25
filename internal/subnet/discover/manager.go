package discover

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// controlDelay is how long a manager may be silent before the control queries
// start. They then overlap with its remaining tries, and a healthy subnet sees none.
const controlDelay = 300 * time.Millisecond

// A Target is the manager that a port believes in.
type Target struct {
	LID          ib.LID
	ServiceLevel uint8
	// PKeyIndex finds the default partition. It is called only if the subnet
	// administrator has to be asked, which it never is if this is nil.
	PKeyIndex func() (uint16, error)
	Describe  bool // also ask a healthy manager's node for its name
	SAOnly    bool // no SMP is to be sent by LID: the port is planarized, or lacks the M_Key
}

func (t Target) administrator() (umad.Address, error) {
	index, err := t.PKeyIndex()
	return umad.Address{LID: t.LID, ServiceLevel: t.ServiceLevel, PKeyIndex: index}, err
}

func managerOf(info mad.SMInfo) subnet.SMInfo {
	return subnet.SMInfo{GUID: info.GUID, Priority: info.Priority, State: info.State, Activity: info.Activity}
}

// ProbeSM asks a manager for its state: one MAD if all is well.
func ProbeSM(ctx context.Context, client Client, target Target) subnet.SMProbe {
	if target.SAOnly {
		return probeThroughAdministrator(ctx, client, target)
	}
	probe := subnet.SMProbe{LID: target.LID}
	to := umad.Address{LID: target.LID}

	controlCtx, cancelControls := context.WithCancel(ctx)
	defer cancelControls()
	var controls sync.WaitGroup
	startControls := sync.OnceFunc(func() {
		controls.Go(func() { probe.Description = describe(controlCtx, client, to) })
		controls.Go(func() {
			var port mad.PortInfo
			err := client.Get(controlCtx, to, &port, 0)
			probe.Capabilities = outcome(port.Capabilities, err)
		})
		if target.PKeyIndex != nil {
			controls.Go(func() { probe.SA = askAdministrator(controlCtx, client, target) })
		}
	})

	answered := make(chan fact.Of[subnet.SMInfo], 1)
	go func() { answered <- askManager(ctx, client, to) }()
	select {
	case probe.Info = <-answered:
	case <-time.After(controlDelay):
		startControls()
		probe.Info = <-answered
	}

	if !probe.Info.Known() {
		startControls()
		controls.Wait()
		return probe
	}
	cancelControls()
	controls.Wait()
	probe = subnet.SMProbe{LID: probe.LID, Info: probe.Info}
	if target.Describe {
		probe.Description = describe(ctx, client, to)
	}
	return probe
}

// probeThroughAdministrator takes the master's own record for its answer: one process serves both.
func probeThroughAdministrator(ctx context.Context, client Client, target Target) subnet.SMProbe {
	probe := subnet.SMProbe{LID: target.LID}
	listing := listManagers(ctx, client, target)
	records, listed := listing.Get()
	switch at := slices.IndexFunc(records, func(r mad.SMInfoRecord) bool { return r.LID == target.LID }); {
	case at >= 0:
		probe.Info = fact.Known(managerOf(records[at].SMInfo))
	case listed:
		probe.Info = outcome(subnet.SMInfo{}, errors.New("the subnet administrator does not list its own manager"))
	default:
		probe.SA = fact.Missing[uint8](listing.Gap())
	}
	return probe
}

func askManager(ctx context.Context, client Client, at umad.Address) fact.Of[subnet.SMInfo] {
	var info mad.SMInfo
	err := client.Get(ctx, at, &info, 0)
	return outcome(managerOf(info), err)
}

func askAdministrator(ctx context.Context, client Client, target Target) fact.Of[uint8] {
	var info mad.AdministrationInfo
	at, err := target.administrator()
	if err == nil {
		err = client.Get(ctx, at, &info, 0)
	}
	return outcome(info.ClassVersion, err)
}

func listManagers(ctx context.Context, client Client, target Target) fact.Of[[]mad.SMInfoRecord] {
	at, err := target.administrator()
	if err != nil {
		return outcome[[]mad.SMInfoRecord](nil, err)
	}
	return outcome(client.SMs(ctx, at))
}
