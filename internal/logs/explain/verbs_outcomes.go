package explain

import "github.com/ibdoctor/ibdoctor/internal/finding"

// What can go wrong between a program and the card, whichever library reports it.

var deviceUnusable = register(finding.Kind{
	ID: "device-unusable", Severity: finding.Warning, Affects: finding.Host,
	Title:  "a program found no RDMA device that it could use",
	Why:    "It needs the kernel's driver, an Active port, the device's node in /dev/infiniband and a library for that card.",
	Causes: []finding.Cause{noDeviceHere, hiddenDevice, noProvider},
})

var verbsCallFailed = register(finding.Kind{
	ID: "verbs-call-failed", Severity: finding.Warning, Affects: finding.Host,
	Title:  "a program could not set up its queues or memory on the card",
	Why:    "The call failed on this host, before any packet was sent, so cables and switches play no part.",
	Causes: []finding.Cause{lockedMemory, cardExhausted, cardRefused},
})

var connectFailed = register(finding.Kind{
	ID: "rdma-connect-failed", Severity: finding.Warning, Affects: finding.Host,
	Title:  "an RDMA connection could not be set up",
	Why:    "That takes an address that resolves, a path from the subnet manager, and a peer that listens and agrees.",
	Causes: []finding.Cause{peerUnreachable, notListening, noPathRecord},
})

// A link that is lost under a program is worse than one that the kernel only mentions.
var portEvent = variant(linkLost, finding.Kind{
	Severity: finding.Warning,
	Title:    "the port's link went down under a running program",
	Why:      "A connection survives only if the link is back before its retries run out. If this repeats, the link is flapping.",
	Causes:   []finding.Cause{flappingCable, switchRestarted, cardWasReset},
})

var rdmaNotUsed = register(finding.Kind{
	ID: "rdma-not-used", Severity: finding.Warning, Affects: finding.Host,
	Title:  "the job has no RDMA device, and falls back to TCP between hosts",
	Why:    "It may still run, but several times slower, even if its sockets are on an IPoIB interface.",
	Causes: []finding.Cause{hiddenDevice, noProvider, noDeviceHere, turnedOff},
})

var inconclusive = register(finding.Kind{
	ID: "job-inconclusive", Severity: finding.Warning, Affects: finding.Host,
	Title:  "the job lost one of its processes, and the log does not show why",
	Why:    "A crash elsewhere in the job and a fault in the network look the same from here. This neither blames the fabric nor clears it.",
	Causes: []finding.Cause{peerEnded, peerHostDown, lossyPath},
})

var (
	noDeviceHere = cause("This host has no working RDMA device: its driver is not loaded or failed, or no port is Active.",
		finding.Run("Run this on the host itself.", "ibdoctor"))
	hiddenDevice = cause("A container or the job's cgroup hides /dev/infiniband, or its permissions shut this user out.",
		finding.Run("Run this where the program runs. If it works only outside, pass /dev/infiniband/uverbs* into the container.", "ibv_devinfo"))
	noProvider = cause("The userspace driver for this card (the provider, such as libmlx5) is missing, or is of another stack than libibverbs.",
		finding.Run("If only the first lists the card, install ibverbs-providers or libibverbs from rdma-core, inside the container if there is one.",
			"ls /sys/class/infiniband; ibv_devices"))
	wrongDeviceName = cause("It was told to use a device or port that this host does not have. Names differ between hosts, and bonding changes them.",
		finding.Run("Compare the name with those listed.", "ibdoctor"))
	portInactive = cause("The port is not Active: it has no link, or no subnet manager has configured it.",
		finding.Run("This says which.", "ibdoctor"))
	turnedOff = cause("A setting turns RDMA off, or names no device that exists.",
		finding.Run("Look in the job's environment.", "env | grep -E '^(NCCL|UCX|OMPI_MCA|FI|I_MPI)_'"))

	lockedMemory = cause("The locked-memory limit (memlock) is too low. A job inherits it from the daemon or container that starts it.",
		finding.Run("Run this inside the job. Unless it prints unlimited, raise it: memlock in limits.conf for logins, "+
			"LimitMEMLOCK=infinity in the unit of the daemon that starts jobs, or --ulimit memlock=-1 for Docker.", "ulimit -l"))
	cardExhausted = cause("The card has run out of queues, keys or doorbell pages: many ranks on each host, a small virtual function, or a leak.",
		finding.Run("See what is in use while the job starts.", "rdma resource show"))
	cardRefused = cause("The driver or the firmware refused the request.",
		finding.Run("The kernel's log for the same moment says why.", "sudo ibdoctor explain"))
	noGPUDirect = cause("The buffer is GPU memory, and GPUDirect RDMA is not set up: nvidia-peermem is not loaded, or was built for another driver.",
		finding.Run("Load it, which interrupts nothing, and see whether it stays. To load it at each boot, name it in a file in /etc/modules-load.d.", "sudo modprobe nvidia-peermem; lsmod | grep peermem"))
	unpinnable = cause("The buffer cannot be pinned: it is unmapped, read-only or a mapped file.",
		finding.Do("If ib_write_bw works on this host, look at what the program registers."))
	mixedLinkLayers = cause("The two ends chose ports on different networks, such as InfiniBand on one and Ethernet on the other.",
		finding.Run("Compare both hosts, then name the right devices in NCCL_IB_HCA, UCX_NET_DEVICES or the tool's -d.", "ibv_devinfo | grep -E 'hca_id|state|link_layer'"))
	mixedLibraries = cause("The libraries and the kernel's modules come from different stacks, such as the vendor's and the distribution's.",
		finding.Run("Install both from one source, and reboot.", "modinfo -n ib_uverbs; ofed_info -s"))

	peerUnreachable = cause("The peer is down, or its port or IPoIB interface is.",
		finding.Do("Ping its address on that interface, then run ibdoctor on it."))
	notListening = cause("Nothing listens at that address and port: the service is stopped, or still starting.",
		finding.Run("Look for its listener on the peer.", "rdma resource show cm_id"))
	noPathRecord = cause("The subnet manager gave no path: it is down or overloaded, or the two ports share no partition.",
		finding.Run("See whether it answers, then read its log.", "sudo ibdoctor sm"))
	peerHostDown = cause("The peer's host crashed, hung or was rebooted.",
		finding.Run("Run this on it, for the boot during which the job ran.", "sudo journalctl -k -b -1 | ibdoctor explain"))

	flappingCable = cause("A bad or loose cable or module, which makes the link flap.",
		finding.Run("If link_downed and the error counters grow, reseat the cable, then replace it.", "ibdoctor counters"))
	switchRestarted = cause("The switch restarted, or someone reset its port.",
		finding.Do("See whether other hosts on that switch logged the same at the same time."))
	cardWasReset = cause("The card failed or was reset, or its driver was unloaded.",
		finding.Run("Read this host's kernel log.", "sudo ibdoctor explain"))
)
