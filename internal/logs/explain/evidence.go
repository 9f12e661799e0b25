package explain

import "github.com/ibdoctor/ibdoctor/fact"

// evidence is what the rest of the log, or the host, says about a subject.
type evidence struct {
	machine
	ongoing
	virtual   bool
	running   bool // the probe was too long ago to be failing now
	linkUp    bool
	cableIn   bool
	dpu       bool          // a BlueField, by the version of its firmware
	corrected fact.Of[bool] // the severity of the PCIe error that is being reported
}

// ongoing is the evidence that ends with the incident.
type ongoing struct {
	resetting    bool
	stalled      bool // after such an error the next ones are its consequences
	onlyNotice   bool // the health report that is being printed
	attachFailed bool // to a multicast group
}

// machine is the evidence that holds for a whole host. It is learnt from the
// asides that name no subject.
type machine struct {
	possibleCPUs      fact.Of[int]
	driverYear        fact.Of[int]  // from the banner of mlx4_core
	iommu             fact.Of[bool] // whether one translates the devices' addresses
	guest             bool
	prerelease        bool // of the kernel
	firmwareCorrected bool // the severity of the error that the BIOS is reporting

	announced, traced occasion // of the next stack trace, and of the one being printed
	ncclNetwork       bool     // NCCL has chosen another than sockets
	ncclTurnedOff     bool
	jobHosts          int // the most that one of NCCL's communicators spans
}

func isVirtual(_ match, e *evidence)   { e.virtual = true }
func isResetting(_ match, e *evidence) { e.resetting = true }
func isStalled(_ match, e *evidence)   { e.stalled = true }
