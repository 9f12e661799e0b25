package discover

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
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

// A Manager is a subnet manager's account of itself.
type Manager struct {
	GUID     ib.GUID         `json:"guid"`
	Priority uint8           `json:"priority"`
	State    ib.ManagerState `json:"state"`
	Activity uint32          `json:"activity"`
}

func managerOf(info mad.SMInfo) Manager {
	return Manager{info.GUID, info.Priority, info.State, info.Activity}
}

// A Probe is what came of asking for a manager. An answer is [fact.TimedOut]
// after silence, and [fact.Absent] if the node replied that nothing serves it.
type Probe struct {
	LID     ib.LID           `json:"lid"`
	Manager fact.Of[Manager] `json:"manager"`

	// The controls, which tell a dead manager from a path that drops the question.
	Description   fact.Of[string]          `json:"description,omitzero"`
	Capabilities  fact.Of[ib.Capabilities] `json:"capabilities,omitzero"`
	Administrator fact.Of[uint8]           `json:"administrator,omitzero"` // its class version
}

// NodeAnswers reports whether subnet management packets reach the manager's node.
func (p Probe) NodeAnswers() bool {
	return p.Manager.Lacks(fact.Absent) || p.Description.Known() || p.Capabilities.Known()
}

// NothingAnswers reports whether the SM, its node and the SA were all asked, and were all silent.
func (p Probe) NothingAnswers() bool {
	return p.Manager.Lacks(fact.TimedOut) && !p.NodeAnswers() && !p.Administrator.Known() && !p.Administrator.Lacks(fact.Absent)
}

// Says reports whether the manager answered that it is in this state.
func (p Probe) Says(state ib.ManagerState) bool {
	manager, answered := p.Manager.Get()
	return answered && manager.State == state
}

// ProbeManager asks a manager for its state: one MAD if all is well.
func ProbeManager(ctx context.Context, client Client, target Target) Probe {
	if target.SAOnly {
		return probeThroughAdministrator(ctx, client, target)
	}
	probe := Probe{LID: target.LID}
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
			controls.Go(func() { probe.Administrator = askAdministrator(controlCtx, client, target) })
		}
	})

	answered := make(chan fact.Of[Manager], 1)
	go func() { answered <- askManager(ctx, client, to) }()
	select {
	case probe.Manager = <-answered:
	case <-time.After(controlDelay):
		startControls()
		probe.Manager = <-answered
	}

	if !probe.Manager.Known() {
		startControls()
		controls.Wait()
		return probe
	}
	cancelControls()
	controls.Wait()
	probe = Probe{LID: probe.LID, Manager: probe.Manager}
	if target.Describe {
		probe.Description = describe(ctx, client, to)
	}
	return probe
}

// probeThroughAdministrator takes the master's own record for its answer: one process serves both.
func probeThroughAdministrator(ctx context.Context, client Client, target Target) Probe {
	probe := Probe{LID: target.LID}
	listing := listManagers(ctx, client, target)
	records, listed := listing.Get()
	switch at := slices.IndexFunc(records, func(r mad.ManagerRecord) bool { return r.LID == target.LID }); {
	case at >= 0:
		probe.Manager = fact.Known(managerOf(records[at].Manager))
	case listed:
		probe.Manager = outcome(Manager{}, errors.New("the subnet administrator does not list its own manager"))
	default:
		probe.Administrator = fact.Missing[uint8](listing.Gap())
	}
	return probe
}

func askManager(ctx context.Context, client Client, at umad.Address) fact.Of[Manager] {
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

func listManagers(ctx context.Context, client Client, target Target) fact.Of[[]mad.ManagerRecord] {
	at, err := target.administrator()
	if err != nil {
		return outcome[[]mad.ManagerRecord](nil, err)
	}
	return outcome(client.Managers(ctx, at))
}
