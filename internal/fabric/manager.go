// Package fabric gathers facts about the subnet beyond a port. It records what
// each question got for an answer, and leaves the verdict to the rules.
package fabric

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// Patience is how long a manager gets. Every try but one may be lost, and a
// late reply to any of them still counts.
var Patience = umad.Options{Timeout: 400 * time.Millisecond, Tries: 5, Window: 8}

// controlDelay is how long a manager may be silent before the control queries
// start. They then overlap with its remaining tries, and a healthy subnet sees none.
const controlDelay = 300 * time.Millisecond

// A Getter sends one request and waits for its reply, as [umad.Client] does.
type Getter interface {
	Get(ctx context.Context, to umad.Address, attribute mad.Attribute, modifier uint32) error
}

// A Target is the manager that a port believes in.
type Target struct {
	LID          ib.LID
	ServiceLevel uint8
	// PKeyIndex finds the default partition. It is called only if the subnet
	// administrator has to be asked.
	PKeyIndex func() (uint16, error)
	Describe  bool // also ask a healthy manager's node for its name
}

// A Manager is a subnet manager's account of itself.
type Manager struct {
	GUID     ib.GUID         `json:"guid"`
	Priority uint8           `json:"priority"`
	State    ib.ManagerState `json:"state"`
	Activity uint32          `json:"activity"`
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

// ProbeManager asks a manager for its state: one MAD if all is well.
func ProbeManager(ctx context.Context, client Getter, target Target) Probe {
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
		controls.Go(func() { probe.Administrator = askAdministrator(controlCtx, client, target) })
	})

	answered := make(chan fact.Of[Manager], 1)
	go func() {
		var info mad.SMInfo
		err := client.Get(ctx, to, &info, 0)
		answered <- outcome(Manager{info.GUID, info.Priority, info.State, info.Activity}, err)
	}()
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

func askAdministrator(ctx context.Context, client Getter, target Target) fact.Of[uint8] {
	index, err := target.PKeyIndex()
	if err != nil {
		return fact.From[uint8](0, err)
	}
	var info mad.AdministrationInfo
	err = client.Get(ctx, umad.Address{LID: target.LID, ServiceLevel: target.ServiceLevel, PKeyIndex: index}, &info, 0)
	return outcome(info.ClassVersion, err)
}

// outcome keeps TimedOut and Absent for what the subnet did. Our own troubles,
// running out of time among them, are no evidence against a manager.
func outcome[T any](value T, err error) fact.Of[T] {
	reason := fact.Failed
	switch {
	case err == nil:
		return fact.Known(value)
	case errors.Is(err, umad.ErrNoAnswer):
		reason = fact.TimedOut
	case errors.Is(err, mad.Unsupported):
		reason = fact.Absent
	}
	return fact.Missing[T](fact.Gap{Reason: reason, Detail: err.Error()})
}
