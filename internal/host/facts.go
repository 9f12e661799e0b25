// Package host gathers one machine's facts: live, or from a copy of its /sys.
// It records outcomes, never verdicts.
package host

import (
	"fmt"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/fabric"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/sysfs"
)

// Facts is everything known of a host, as one value that survives JSON.
//
// Decoding one Facts over another adds to its maps and replaces only the fields
// that are present. That is how the facts are streamed, a device at a time.
type Facts struct {
	Name   string                 `json:"name,omitempty"`
	Live   bool                   `json:"live,omitempty"` // false for a copy, where a missing directory proves nothing
	Time   fact.Of[time.Time]     `json:"time,omitzero"`
	Uptime fact.Of[time.Duration] `json:"uptime,omitzero"`

	PossibleCPUs fact.Of[int]      `json:"possible_cpus,omitzero"`
	Modules      fact.Of[[]string] `json:"modules,omitzero"` // only those of the RDMA stack
	Log          fact.Of[logs.Log] `json:"log,omitzero"`

	BusSize   fact.Of[int]                  `json:"bus_size,omitzero"`   // PCI functions of any kind
	ClassSize fact.Of[int]                  `json:"class_size,omitzero"` // RDMA devices
	Functions map[sysfs.PCIAddress]Function `json:"functions,omitempty"` // only adapters
	Devices   map[string]Device             `json:"devices,omitempty"`
	Uplinks   map[string]Uplink             `json:"uplinks,omitempty"` // by PortName
}

// A Function is an adapter's PCI function.
type Function struct {
	sysfs.Function
	Link     fact.Of[sysfs.PCIeLink] `json:"link,omitzero"`
	BestLink fact.Of[sysfs.PCIeLink] `json:"best_link,omitzero"`
	Label    fact.Of[sysfs.Label]    `json:"label,omitzero"`
}

// A Device is an RDMA device with its ports.
type Device struct {
	sysfs.Device
	Ports fact.Of[[]sysfs.Port] `json:"ports,omitzero"`
}

// An Uplink is what a port could learn of its subnet.
type Uplink struct {
	MADDevice fact.Of[string]       `json:"mad_device,omitzero"` // absent without ib_umad
	Probe     fact.Of[fabric.Probe] `json:"probe,omitzero"`      // missing if the device would not open
}

// PortName is how ibdoctor names a port, as in mlx5_0:1.
func PortName(device string, port uint8) string { return fmt.Sprintf("%s:%d", device, port) }
