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

// controlDelay is how long to wait for an SM before the control queries
// start. They then overlap with its remaining tries, and none is sent on a healthy subnet.
const controlDelay = 300 * time.Millisecond

// An SMTarget is an SM to query, usually the one at a port's SM LID.
type SMTarget struct {
	LID          ib.LID
	ServiceLevel uint8
	// PKeyIndex finds the default partition. It is called only if the SA
	// has to be queried. If it is nil, the SA is never queried.
	PKeyIndex func() (uint16, error)
	Describe  bool // also read the NodeDescription of a healthy SM
	SAOnly    bool // no SMP is to be sent by LID: the port is planarized, or lacks the M_Key
}

func (t SMTarget) saAddress() (umad.Address, error) {
	index, err := t.PKeyIndex()
	return umad.Address{LID: t.LID, ServiceLevel: t.ServiceLevel, PKeyIndex: index}, err
}

func smInfoOf(info mad.SMInfo) subnet.SMInfo {
	return subnet.SMInfo{GUID: info.GUID, Priority: info.Priority, State: info.State, Activity: info.Activity}
}

// ProbeSM queries an SM for its state: one MAD if all is well.
func ProbeSM(ctx context.Context, client *umad.Client, sm SMTarget) subnet.SMProbe {
	if sm.SAOnly {
		return probeThroughSA(ctx, client, sm)
	}
	probe := subnet.SMProbe{LID: sm.LID}
	to := umad.Address{LID: sm.LID}

	controlCtx, cancelControls := context.WithCancel(ctx)
	defer cancelControls()
	var controls sync.WaitGroup
	startControls := sync.OnceFunc(func() {
		controls.Go(func() { probe.Description = queryDescription(controlCtx, client, to) })
		controls.Go(func() {
			var port mad.PortInfo
			err := get(controlCtx, client, to, &port, 0)
			probe.Capabilities = outcome(port.Capabilities, err)
		})
		if sm.PKeyIndex != nil {
			controls.Go(func() { probe.SA = querySA(controlCtx, client, sm) })
		}
	})

	responses := make(chan fact.Of[subnet.SMInfo], 1)
	go func() { responses <- querySMInfo(ctx, client, to) }()
	select {
	case probe.Info = <-responses:
	case <-time.After(controlDelay):
		startControls()
		probe.Info = <-responses
	}

	if !probe.Info.Known() {
		startControls()
		controls.Wait()
		return probe
	}
	cancelControls()
	controls.Wait()
	probe = subnet.SMProbe{LID: probe.LID, Info: probe.Info}
	if sm.Describe {
		probe.Description = queryDescription(ctx, client, to)
	}
	return probe
}

// probeThroughSA uses the SA's SMInfoRecord of the master in place of SMInfo, since one process serves both.
func probeThroughSA(ctx context.Context, client *umad.Client, sm SMTarget) subnet.SMProbe {
	probe := subnet.SMProbe{LID: sm.LID}
	records, err := queryTable(ctx, client, sm, mad.AllManagers())
	switch at := slices.IndexFunc(records, func(r mad.SMInfoRecord) bool { return r.LID == sm.LID }); {
	case at >= 0:
		probe.Info = fact.Known(smInfoOf(records[at].SMInfo))
	case err == nil:
		probe.Info = outcome(subnet.SMInfo{}, errors.New("the SA does not list its own SM"))
	default:
		probe.SA = outcome[uint8](0, err)
	}
	return probe
}

func querySMInfo(ctx context.Context, client *umad.Client, at umad.Address) fact.Of[subnet.SMInfo] {
	var info mad.SMInfo
	err := get(ctx, client, at, &info, 0)
	return outcome(smInfoOf(info), err)
}

func querySA(ctx context.Context, client *umad.Client, sm SMTarget) fact.Of[uint8] {
	var info mad.AdministrationInfo
	at, err := sm.saAddress()
	if err == nil {
		err = get(ctx, client, at, &info, 0)
	}
	return outcome(info.ClassVersion, err)
}

func queryTable[Record any](ctx context.Context, client *umad.Client, sm SMTarget, query mad.Query[Record]) (records []Record, err error) {
	sa, err := sm.saAddress()
	if err != nil {
		return nil, err
	}
	err = retryBusy(ctx, func() error {
		records, err = umad.Table(ctx, client, sa, query)
		return err
	})
	return records, err
}
