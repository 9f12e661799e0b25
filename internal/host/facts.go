// Package host holds the facts of one machine. It does no I/O and gives no verdict.
package host

import (
	"cmp"
	"fmt"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/input"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/link"
)

// Facts is everything known of a host, as one value that survives JSON. That
// JSON is what a snapshot stores, so its keys may be added to but not changed.
type Facts struct {
	Name   string                 `json:"name,omitempty"`
	Live   bool                   `json:"live,omitempty"` // read on the host itself, where a missing directory is evidence
	Time   fact.Of[time.Time]     `json:"time,omitzero"`
	Uptime fact.Of[time.Duration] `json:"uptime,omitzero"`

	Identity     Identity            `json:"identity,omitzero"`
	Machine      fact.Of[hw.Machine] `json:"machine,omitzero"`
	Container    bool                `json:"container,omitempty"`
	MemoryLock   fact.Of[uint64]     `json:"memory_lock,omitzero"` // this process's limit, in bytes
	Root         bool                `json:"root,omitempty"`       // this process is exempt from that limit, as root's usually is
	PossibleCPUs fact.Of[int]        `json:"possible_cpus,omitzero"`
	IOMMU        fact.Of[bool]       `json:"iommu,omitzero"`   // whether the kernel has enabled one
	Modules      fact.Of[[]string]   `json:"modules,omitzero"` // only those of the RDMA stack
	Log          fact.Of[logs.Log]   `json:"log,omitzero"`

	DefaultRoutes []string   `json:"default_routes,omitempty"` // the interfaces that carry one
	Variables     []Variable `json:"variables,omitempty"`
	// Libraries are libibverbs and its providers. They are listed only in a container that may open a device.
	Libraries fact.Of[[]string]  `json:"libraries,omitzero"`
	GPUDriver fact.Of[GPUDriver] `json:"gpu_driver,omitzero"`

	FunctionCount fact.Of[int]                      `json:"bus_size,omitzero"`   // PCI functions of any kind
	Functions     map[hw.PCIAddress]Function        `json:"functions,omitempty"` // of adapters
	Bridges       map[hw.PCIAddress]Function        `json:"bridges,omitempty"`   // above adapters and GPUs
	GPUs          map[hw.PCIAddress]Function        `json:"gpus,omitempty"`
	VPDs          map[hw.PCIAddress]fact.Of[hw.VPD] `json:"labels,omitempty"`
	// VFs are read only for a PF that has an InfiniBand VF which is not Active.
	VFs map[hw.PCIAddress]hw.VF `json:"vfs,omitempty"`
	// Firmware is from devlink, for one function of each card.
	Firmware map[hw.PCIAddress]fact.Of[FirmwareVersions] `json:"firmware_versions,omitempty"`

	DeviceCount   fact.Of[int]      `json:"class_size,omitzero"` // RDMA devices
	Devices       map[string]Device `json:"devices,omitempty"`
	DevicesShared fact.Of[bool]     `json:"devices_shared,omitzero"` // among all network namespaces
	// Verbs lists the devices that have a uverbs node, and whether it is in /dev.
	// It is absent without ib_uverbs.
	Verbs fact.Of[map[string]fact.Of[bool]] `json:"verbs,omitzero"`

	// By PortName.
	SubnetInfo map[string]SubnetInfo             `json:"uplinks,omitempty"`
	Counters   map[string]fact.Of[hw.Counters]   `json:"counters,omitempty"`
	PKeys      map[string]fact.Of[[]ib.PKey]     `json:"pkeys,omitempty"`
	Physical   map[string]fact.Of[link.Physical] `json:"physical,omitempty"`
	Network    map[string]Network                `json:"network,omitempty"`

	Queries []FirmwareQuery `json:"firmware_queries,omitempty"` // only saved text has these
	Reports Reports         `json:"reports,omitzero"`

	// Pasted is true of facts from other tools' output, which may leave out any of them. Only such facts have the next four.
	Pasted     bool           `json:"pasted,omitempty"`
	Excerpt    bool           `json:"excerpt,omitempty"`    // the text is known to show only some devices or ports
	Truncated  bool           `json:"truncated,omitempty"`  // it ends in the middle of a tool's output
	NoGIDs     bool           `json:"no_gids,omitempty"`    // show_gids found none
	Interfaces []hw.Interface `json:"interfaces,omitempty"` // of IPoIB, whose ports it does not show

	// These two belong to one run, and are not stored.
	TimedOut bool                       `json:"-"` // the deadline passed before all facts were read
	LastSeen map[hw.PCIAddress]LastSeen `json:"-"`
}

// VerbsLibrary is the name of libibverbs among the libraries.
const VerbsLibrary = "ibverbs"

// An Identity tells one machine, and one boot of it, from another. Any part may be empty.
type Identity struct {
	Host        string `json:"host,omitempty"`   // its own name, never that of a copy
	MachineID   string `json:"system,omitempty"` // a digest of the machine id, which is confidential
	ProductUUID string `json:"board,omitempty"`  // likewise, of the BIOS's UUID
	BootID      string `json:"boot,omitempty"`
}

// LastSeen is the firmware that earlier checks saw on an adapter.
type LastSeen struct {
	PSID       firmware.PSID // the last that the adapter reported
	Firmware   string
	FormerPSID firmware.PSID // differs from PSID only until a change is accepted
}

// Changed reports whether the adapter has been seen with two PSIDs.
func (r LastSeen) Changed() bool { return r.FormerPSID != "" && r.FormerPSID != r.PSID }

func (r LastSeen) String() string {
	if r.Changed() {
		return fmt.Sprintf("the adapter's PSID has changed from %s to %s since an earlier check", r.FormerPSID, r.PSID)
	}
	version := cmp.Or(r.Firmware, "of unknown version")
	return fmt.Sprintf("at the last check that could read it, the adapter had PSID %s and firmware %s", r.PSID, version)
}

// FirmwareVersions are the version that a card runs and the one on its flash. They differ from a burn until the next reset.
type FirmwareVersions struct {
	Running string `json:"running"`
	Stored  string `json:"stored"`
}

// FailedVersion is what mlx5 gives devlink in place of a version that it could not query.
const FailedVersion = "255.255.65535"

// A Function is a PCI function, with the facts that need a hardware access.
type Function struct {
	hw.Function
	Name         string                    `json:"name,omitempty"` // by lspci, which may give no ids
	PCIeInfo     fact.Of[hw.PCIe]          `json:"express,omitzero"`
	Temperatures fact.Of[[]hw.Temperature] `json:"temperatures,omitzero"`
}

// PCIe returns what is known of the function's link, which may be nothing.
func (f Function) PCIe() hw.PCIe { return f.PCIeInfo.Or(hw.PCIe{}) }

// A Device is an RDMA device with its ports.
type Device struct {
	hw.Device
	Ports fact.Of[[]hw.Port] `json:"ports,omitzero"`
}

// SubnetInfo is what MADs from a port showed of its subnet.
type SubnetInfo struct {
	UmadDevice fact.Of[string]             `json:"node,omitzero"` // its umad device; absent without ib_umad
	Opened     fact.Of[bool]               `json:"opened,omitzero"`
	Probe      fact.Of[subnet.SMProbe]     `json:"probe,omitzero"`
	Neighbour  fact.Of[subnet.Neighbour]   `json:"neighbour,omitzero"`
	Discovery  fact.Of[subnet.SMDiscovery] `json:"survey,omitzero"`
	Access     fact.Of[subnet.Access]      `json:"access,omitzero"`

	Registers fact.Of[subnet.OwnRegisters] `json:"registers,omitzero"`
	// Trace is made only if nothing at the SM's LID responds, or the SM is this port's own and the link partner does not respond.
	Trace fact.Of[subnet.Trace] `json:"trace,omitzero"`
	// ExtendedErrors are read only if a counter in sysfs is saturated.
	ExtendedErrors fact.Of[map[string]uint64] `json:"extended_errors,omitzero"`
	// Groups are queried only for the partitions of IPoIB interfaces that have no carrier.
	Groups []subnet.BroadcastGroup `json:"groups,omitempty"`
	// SAOnly is true if no SMP was sent, and NotQueried if nothing was.
	SAOnly     bool `json:"sa_only,omitempty"`
	NotQueried bool `json:"unasked,omitempty"`
}

// A CableEndID is one end of a local port's cable: 0 for the port itself, and 1 for its link partner.
type CableEndID struct {
	Local subnet.PortID
	End   int
}

// DropsSMPs reports whether the SA responded but no SMP got a response, as with a wrong M_Key.
func (s SubnetInfo) DropsSMPs() bool {
	probe, _ := s.Probe.Get()
	return probe.SA.Known() && probe.Info.Lacks(fact.TimedOut) && !probe.NodeResponds() && s.Neighbour.Lacks(fact.TimedOut)
}

// PortName is how ibdoctor names a port, as in mlx5_0:1.
func PortName(device string, port uint8) string { return fmt.Sprintf("%s:%d", device, port) }

// NewFacts returns empty facts whose maps can be written to.
func NewFacts() *Facts {
	return &Facts{
		Functions: map[hw.PCIAddress]Function{}, Bridges: map[hw.PCIAddress]Function{}, GPUs: map[hw.PCIAddress]Function{},
		VPDs: map[hw.PCIAddress]fact.Of[hw.VPD]{}, Devices: map[string]Device{},
		SubnetInfo: map[string]SubnetInfo{}, Counters: map[string]fact.Of[hw.Counters]{}, PKeys: map[string]fact.Of[[]ib.PKey]{},
		Firmware: map[hw.PCIAddress]fact.Of[FirmwareVersions]{}, Physical: map[string]fact.Of[link.Physical]{},
		Network: map[string]Network{}, VFs: map[hw.PCIAddress]hw.VF{},
	}
}

// DevicesListed reports whether the list of RDMA devices is complete, so that a device not in it does not exist.
func (f *Facts) DevicesListed() bool {
	return f.DeviceCount.Known() || f.DeviceCount.Lacks(fact.Absent)
}

// MaxAdapters bounds a host's adapters, and also its ports, since the rules
// compare each with the others. Sixteen HCAs with all their VFs fit.
const MaxAdapters = 4096

// CheckSize refuses facts that are too large for one host.
func (f *Facts) CheckSize() error {
	ports := 0
	for _, device := range f.Devices {
		ports += len(device.Ports.Or(nil))
	}
	// Check the parts first, since Adapters allocates.
	if max(ports, len(f.Devices), len(f.Functions), len(f.Queries)) > MaxAdapters || len(f.Adapters()) > MaxAdapters {
		return fmt.Errorf("it shows over %d adapters or ports; give the output of one host, without its VFs", MaxAdapters)
	}
	return nil
}

// JSONLimit bounds what is stored about one host: a snapshot, or the history.
var JSONLimit = input.Limit{Items: 100_000, Remedy: "no host has that many, so save it again"}

// A FirmwareQuery is what mstflint, mlxfwmanager, ethtool or devlink has printed for
// one adapter. Its strings are as printed, and empty where the tool printed nothing.
type FirmwareQuery struct {
	Device   string        `json:"device,omitempty"` // as the tool was given it, or named it
	Address  hw.PCIAddress `json:"address,omitempty"`
	DeviceID uint16        `json:"device_id,omitempty"`
	Chip     string        `json:"chip,omitempty"`
	Revision string        `json:"revision,omitempty"`

	PSID         string `json:"psid,omitempty"`
	OriginalPSID string `json:"original_psid,omitempty"`
	PartNumber   string `json:"part_number,omitempty"`
	Running      string `json:"running,omitempty"`
	Stored       string `json:"stored,omitempty"` // the version on the flash

	GUID            fact.Of[ib.GUID] `json:"guid,omitzero"`
	Security        string           `json:"security,omitempty"`
	SecurityVersion uint32           `json:"security_version,omitempty"`
	Subject         QuerySubject     `json:"subject,omitempty"`

	BlankMAC  bool        `json:"blank_mac,omitempty"`
	Available string      `json:"available,omitempty"` // the version that mlxfwmanager would burn
	Status    QueryStatus `json:"status,omitempty"`
}

// A QuerySubject is what mstflint was run on. Its output is the same for a file and an adapter.
type QuerySubject string

// The subjects of a query. It is empty if the text does not show the command.
const (
	QueriedCard QuerySubject = "card"
	QueriedFile QuerySubject = "file"
)

// A QueryStatus is what the tool concluded. It is empty if there is nothing to do.
type QueryStatus string

// The conclusions.
const (
	UpdateRequired QueryStatus = "update required"
	ToolFailed     QueryStatus = "failed" // the text has the tool's error
)
