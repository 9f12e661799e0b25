package catalog

import (
	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// What can go wrong between a program and the card, whichever library reports it.

var DeviceUnusable = Register(finding.Kind{
	ID: "device-unusable", Severity: finding.Warning,
	Title:  "a program found no RDMA device that it could use",
	Why:    "It needs the kernel's driver, an Active port, the device's node in /dev/infiniband and a library for that card.",
	Causes: []finding.Cause{NoWorkingDevice, HiddenDevice, NoProvider},
})

var VerbsCallFailed = Register(finding.Kind{
	ID: "verbs-call-failed", Severity: finding.Warning,
	Title:  "a program could not set up its queues or memory on the card",
	Why:    "The call failed on this host, before any packet was sent, so cables and switches play no part.",
	Causes: []finding.Cause{LowMemlock, HCAExhausted, HCARejected},
})

var ConnectFailed = Register(finding.Kind{
	ID: "rdma-connect-failed", Severity: finding.Warning,
	Title:  "an RDMA connection could not be set up",
	Why:    "That takes an address that resolves, a path from the subnet manager, and a peer that listens and agrees.",
	Causes: []finding.Cause{PeerUnreachable, NotListening, NoPathRecord},
})

// A link that is lost under a program is worse than one that the kernel only mentions.
var LinkLostInJob = Variant(LinkLost, finding.Kind{
	Severity: finding.Warning,
	Title:    "the port's link went down under a running program",
	Why:      "A connection survives only if the link is back before its retries run out. If this repeats, the link is flapping.",
	Causes:   []finding.Cause{flappingCable, switchRestarted, HCAWasReset},
})

var RDMANotUsed = Register(finding.Kind{
	ID: "rdma-not-used", Severity: finding.Warning,
	Title:  "the job has no RDMA device, and falls back to TCP between hosts",
	Why:    "It may still run, but several times slower, even if its sockets are on an IPoIB interface.",
	Causes: []finding.Cause{HiddenDevice, NoProvider, NoWorkingDevice, RDMADisabled},
}).With(Traits{Refine: refineRDMANotUsed})

var Inconclusive = Register(finding.Kind{
	ID: "job-inconclusive", Severity: finding.Warning,
	Title:  "the job lost one of its processes, and the log does not show why",
	Why:    "A crash elsewhere in the job and a fault in the network look the same from here. This neither blames the fabric nor clears it.",
	Causes: []finding.Cause{PeerEnded, PeerHostDown, LossyPath},
})

var (
	NoWorkingDevice = Cause("This host has no working RDMA device: its driver is not loaded or failed, or no port is Active.",
		finding.Run("Run this on the host itself.", "ibdoctor"))
	HiddenDevice = Cause("A container or the job's cgroup hides /dev/infiniband, or its permissions shut this user out.",
		finding.Run("Run this where the program runs. If it works only outside, pass /dev/infiniband/uverbs* into the container.", "ibv_devinfo"))
	NoProvider = Cause("The userspace driver for this card (the provider, such as libmlx5) is missing, or is of another stack than libibverbs.",
		finding.Run("If only the first lists the card, install ibverbs-providers or libibverbs from rdma-core, inside the container if there is one.",
			"ls /sys/class/infiniband; ibv_devices"))
	WrongDeviceName = Cause("It was told to use a device or port that this host does not have. Names differ between hosts, and bonding changes them.",
		finding.Run("Compare the name with those listed.", "ibdoctor"))
	PortInactive = Cause("The port is not Active: it has no link, or no subnet manager has configured it.",
		finding.Run("This says which.", "ibdoctor"))
	RDMADisabled = Cause("A setting turns RDMA off, or names no device that exists.",
		finding.Run("Look in the job's environment.", "env | grep -E '^(NCCL|UCX|OMPI_MCA|FI|I_MPI)_'"))

	LowMemlock = Cause("The locked-memory limit (memlock) is too low. A job inherits it from the daemon or container that starts it.",
		finding.Run("Run this inside the job. Unless it prints unlimited, raise it: memlock in limits.conf for logins, "+
			"LimitMEMLOCK=infinity in the unit of the daemon that starts jobs, or --ulimit memlock=-1 for Docker.", "ulimit -l"))
	HCAExhausted = Cause("The card has run out of queues, keys or doorbell pages: many ranks on each host, a small virtual function, or a leak.",
		finding.Run("See what is in use while the job starts.", "rdma resource show"))
	HCARejected = Cause("The driver or the firmware refused the request.",
		finding.Run("The kernel's log for the same moment says why.", "sudo ibdoctor explain"))

	PeerUnreachable = Cause("The peer is down, or its port or IPoIB interface is.",
		finding.Do("Ping its address on that interface, then run ibdoctor on it."))
	NotListening = Cause("Nothing listens at that address and port: the service is stopped, or still starting.",
		finding.Run("Look for its listener on the peer.", "rdma resource show cm_id"))
	NoPathRecord = Cause("The subnet manager gave no path: it is down or overloaded, or the two ports share no partition.",
		finding.Run("See whether it answers, then read its log.", "sudo ibdoctor sm"))
	PeerHostDown = Cause("The peer's host crashed, hung or was rebooted.",
		finding.Run("Run this on it, for the boot during which the job ran.", "sudo journalctl -k -b -1 | ibdoctor explain"))

	flappingCable = Cause("A bad or loose cable or module, which makes the link flap.",
		finding.Run("If link_downed and the error counters grow, reseat the cable, then replace it.", "ibdoctor counters"))
	switchRestarted = Cause("The switch restarted, or someone reset its port.",
		finding.Do("See whether other hosts on that switch logged the same at the same time."))
	HCAWasReset = Cause("The card failed or was reset, or its driver was unloaded.",
		finding.Run("Read this host's kernel log.", "sudo ibdoctor explain"))
)

func refineRDMANotUsed(f finding.Finding, i Incident) finding.Finding {
	switch {
	case i.NCCLNetwork:
		f = HarmlessMessage.On(f.Subject)
		f.Seen = i.Messages
		f.Why = "NCCL found a network other than sockets, for example through a plugin."
	case i.JobHosts == 1 && !i.SeveralHosts:
		f.Severity = finding.Note
		return f.Saw("the job runs on one host, so it needs no network")
	}
	return f
}
