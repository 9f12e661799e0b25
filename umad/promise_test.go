package umad_test

import (
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/sysfs"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// The names that docs/umad.md shows are a promise. This file stops compiling if one of them changes.
var (
	_ = []mad.Attribute{
		&mad.NodeDescription{}, &mad.NodeInfo{}, &mad.SwitchInfo{}, &mad.ForwardingBlock{}, &mad.PortInfo{}, &mad.VendorPortInfo{},
		&mad.SMInfo{}, &mad.PerformanceInfo{}, &mad.PortCounters{Port: 1}, &mad.PortCountersExtended{}, &mad.AdministrationInfo{},
	}
	_ = []error{umad.ErrNoAnswer, mad.Status(0)}
	_ = umad.Options{Window: 8, MKey: 1, SMI: "/dev/infiniband/umad1"}
	_ = umad.Address{LID: 26, Timeout: time.Second}
	_ = mad.AllManagers

	_ func(sysfs.FS, ib.GUID) (sysfs.DeviceNode, error) = sysfs.FS.SMIHalf
)
