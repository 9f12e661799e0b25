package jobs

import (
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
)

// Libibverbs also matches the calls that any program reports by name, so it comes after the libraries that use it.
var Libibverbs = catalog.Layer{
	Name: "libibverbs", Project: "rdma-core", Class: catalog.Job, Topic: logs.Programs,
	Keywords: []string{
		"ibv_", "libibverbs", "librdmacm", "CMA: ", "IB device", "RDMA_CM_EVENT", "cma event", "Did not detect devices",
		"Couldn't get context",
	},
	Prefix:        `libibverbs: |librdmacm: |\bCMA: `,
	Errors:        `Warning|Fatal|couldn't|unable`,
	ExamplePrefix: "libibverbs: ",
	Phrases:       func() []string { return catalog.WCStatusStrings },
	Entries: []catalog.Entry{
		{
			Outcome: catalog.DeviceUnusable, Source: "libibverbs/dynamic_driver.c",
			Pattern: `no userspace device-specific driver found|couldn't open config directory`,
			Example: "Warning: no userspace device-specific driver found for /sys/class/infiniband_verbs/uverbs0",
			Title:   "libibverbs has no userspace driver for the HCA",
			Causes:  catalog.Because(catalog.NoProvider),
		},
		{
			Outcome: catalog.DeviceUnusable, Source: "libibverbs/dynamic_driver.c",
			Pattern: `couldn't load driver '(?:\S*lib)?(?:mlx[45]|mthca)`,
			Example: "Warning: couldn't load driver 'libmlx5-rdmav34.so': cannot open shared object file: No such file or directory",
			Title:   "libibverbs could not load its userspace driver for the HCA",
			Causes:  catalog.Because(catalog.NoProvider, mixedLibraries),
		},
		catalog.Harmless("libibverbs/dynamic_driver.c", `couldn't load driver`,
			"Warning: couldn't load driver 'libvmw_pvrdma-rdmav34.so': cannot open shared object file: No such file or directory",
			"A file in /etc/libibverbs.d names the provider for another vendor's adapter. That is harmless unless this host has such an adapter."),
		{
			Outcome: catalog.DeviceUnusable, Source: "libibverbs/init.c",
			Pattern: `does not support the kernel ABI|kernel ABI version`,
			Example: "Warning: Driver mlx5 does not support the kernel ABI of 2 (supports 1 to 1) for device /sys/class/infiniband/mlx5_0",
			Title:   "the RDMA libraries do not match the kernel modules",
			Causes:  catalog.Because(mixedLibraries),
		},
		{
			Outcome: catalog.VerbsCallFailed, Source: "libibverbs/init.c",
			Pattern: `RLIMIT_MEMLOCK is \d+ bytes`, Example: "Warning: RLIMIT_MEMLOCK is 32768 bytes.",
			Title:  "the locked-memory limit is too low for RDMA",
			Causes: catalog.Because(catalog.LowMemlock),
		},
		{
			Outcome: catalog.DeviceUnusable, Source: "librdmacm/cma.c", PrefixOptional: true,
			Pattern: `unable to open /dev/infiniband/rdma_cm|rdma_create_event_channel(?:\(\))? failed|couldn't read (?:rdma_cm )?ABI version`,
			Example: "librdmacm: Fatal: unable to open /dev/infiniband/rdma_cm",
			Title:   "a program could not reach the kernel's connection manager",
			Causes: catalog.Because(catalog.Cause("The module rdma_ucm is not loaded.",
				finding.LoadModule("rdma_ucm")), catalog.HiddenDevice, catalog.NoWorkingDevice),
		},
		{
			Outcome: catalog.DeviceUnusable, Source: "libibverbs/examples/devinfo.c", PrefixOptional: true,
			Pattern: `Failed to get IB devices list`, Example: "Failed to get IB devices list: Function not implemented",
			Causes: catalog.Because(catalog.Cause("The module ib_uverbs, which programs need to access the HCA, is not loaded.",
				finding.LoadModule("ib_uverbs")), catalog.HiddenDevice, catalog.NoWorkingDevice),
		},
		{
			Outcome: catalog.DeviceUnusable, Source: "libibverbs/examples/devinfo.c", PrefixOptional: true,
			Pattern: `No IB devices? found|(?i:n)o RDMA devices (?:found|were detected)|unable to get RDMA device list|Did not detect devices`,
			Example: "No IB devices found",
		},
		{
			Outcome: catalog.DeviceUnusable, Source: "libibverbs/examples/rc_pingpong.c", PrefixOptional: true,
			Pattern: `Couldn't get context for|unable to open RDMA device|ibv_open_device` + failedCall,
			Example: "Couldn't get context for mlx5_0",
			Title:   cannotOpen, Causes: causesOfOpening,
		},
		{
			Role: catalog.Opens, Outcome: catalog.ConnectFailed, Source: "librdmacm/examples/rping.c", PrefixOptional: true,
			Pattern: `RDMA_CM_EVENT_(ADDR_ERROR|ROUTE_ERROR|UNREACHABLE|REJECTED|CONNECT_ERROR)\b(?:\D{1,32}?(-?\d{1,4})\b)?`,
			Example: "cma event RDMA_CM_EVENT_REJECTED, error 8",
			Decode:  func(m catalog.Match) string { return catalog.DescribeConnectEvent(m.Groups[1], m.Decimal(2)) },
			Causes:  func(m catalog.Match) []finding.Cause { return catalog.CausesOfConnectEvent(m.Groups[1], m.Decimal(2)) },
		},
		{
			Outcome: catalog.ConnectFailed, Source: "librdmacm/examples/rping.c", PrefixOptional: true,
			Pattern: `\brdma_(?:resolve_addr|bind_addr)(?:\(.*\))?(?: failed|: No such device|: Cannot assign)`,
			Example: "rdma_resolve_addr: No such device",
			Causes:  catalog.Because(catalog.NotAnRDMAAddress, catalog.PeerUnreachable),
		},
		{
			Role: catalog.Opens, Outcome: catalog.CompletionError, Source: "providers/mlx5/cq.c", PrefixOptional: true,
			Pattern: `mlx5: \S+ got completion with error:(?P<dump>.*)`,
			Example: "mlx5: cn1: got completion with error: 00000000 00000000 00000000 00000000 00000000 00000000 00000000 00000000 " +
				"00000000 00000000 00000000 00000000 00000000 00008813 08000123 000001d2",
			Decode: catalog.DescribeCQE, Causes: catalog.CausesOfCQE,
		},
		{
			Outcome: catalog.VerbsCallFailed, Source: "libibverbs/verbs.c", PrefixOptional: true,
			Pattern: `\bibv_(?P<call>\w+)` + failedCall + `|\bmlx5dv_(?P<call>\w+)` + failedCall,
			Example: "ibv_reg_mr() failed: Cannot allocate memory",
			Decode:  describeCall, Causes: causesOfCall,
		},
	},
}

const cannotOpen = "a program sees the RDMA device, but cannot open it"

// failedCall follows a verb's name, and ends in the reason if there is one.
const failedCall = `(?: ?\(.*\))?:? failed(?P<reason>.*)`

// causesByErrno has the causes for any other errno at zero.
type causesByErrno map[syscall.Errno][]finding.Cause

// A verb is a family of libibverbs calls, identified by a part of their names.
type verb struct {
	part, purpose string
	causes        causesByErrno
}

var (
	exhausted   = []finding.Cause{catalog.LowMemlock, catalog.HCAExhausted}
	queueCauses = causesByErrno{
		0:              {catalog.LowMemlock, catalog.HCAExhausted, catalog.HCARejected},
		syscall.ENOMEM: exhausted, syscall.EAGAIN: exhausted,
		syscall.EINVAL: {catalog.HCARejected, mixedLibraries}, syscall.EOPNOTSUPP: {catalog.HCARejected, mixedLibraries},
	}
	addressCauses = causesByErrno{
		0:                 {mixedLinkLayers, catalog.WrongRoCEPath, catalog.HCARejected},
		syscall.ETIMEDOUT: {catalog.WrongRoCEPath, mixedLinkLayers}, syscall.ENETUNREACH: {catalog.WrongRoCEPath, mixedLinkLayers},
		syscall.ENODEV: {catalog.WrongRoCEPath}, syscall.ENODATA: {catalog.WrongRoCEPath},
	}
	registrationCauses = causesByErrno{
		0:              {catalog.LowMemlock, noGPUDirect, catalog.HCAExhausted},
		syscall.ENOMEM: exhausted, syscall.EAGAIN: exhausted, syscall.EPERM: {catalog.LowMemlock},
		syscall.EFAULT: {noGPUDirect, unpinnable},
		syscall.EINVAL: {noGPUDirect, unpinnable, catalog.HCARejected}, syscall.EOPNOTSUPP: {noGPUDirect, unpinnable},
	}
)

var verbs = []verb{
	{"reg_", "registers memory, which pins it and gives the HCA a key to it", registrationCauses},
	{"create_cq", "creates a completion queue in pinned memory", queueCauses},
	{"create_qp", "creates a queue pair in pinned memory", queueCauses},
	{"create_srq", "creates a shared receive queue in pinned memory", queueCauses},
	{"obj_create", "creates a queue or a key in the firmware", queueCauses},
	{"alloc_uar", "maps a doorbell page of the HCA", causesByErrno{0: {catalog.HCAExhausted, catalog.HCARejected}}},
	{"alloc_pd", "allocates a protection domain", causesByErrno{0: {catalog.HCAExhausted, catalog.HCARejected}}},
	{"modify_qp", "sets a queue pair's peer address, and on RoCE resolves the route to it", addressCauses},
	{"qp_modify", "sets a queue pair's peer address, and on RoCE resolves the route to it", addressCauses},
	{"create_ah", "creates an address handle for a peer, and on RoCE resolves the route to it", addressCauses},
	{"devx_", "goes directly to the firmware (DevX), which the kernel driver must support",
		causesByErrno{0: {mixedLibraries, catalog.HCARejected}}},
	{"post_", "posts a work request", causesByErrno{0: {catalog.ProgramBug, catalog.EarlierError}}},
}

func verbNamed(name string) verb {
	at := slices.IndexFunc(verbs, func(v verb) bool { return strings.Contains(name, v.part) })
	if at >= 0 && !strings.Contains(name, "dereg") {
		return verbs[at]
	}
	return verb{causes: causesByErrno{0: {catalog.HCARejected, mixedLibraries}}}
}

func (v verb) causesOf(reason string) []finding.Cause {
	errno := catalog.ParseErrno(reason)
	if errno == syscall.EIO {
		return []finding.Cause{catalog.HCAWasReset}
	}
	if causes, ok := v.causes[errno]; ok {
		return causes
	}
	return v.causes[0]
}

// describeCall and causesOfCall read a match whose groups are a verb's name and the reason.
func describeCall(m catalog.Match) string {
	var clauses []string
	name, reason := callIn(m)
	if purpose := verbNamed(name).purpose; purpose != "" {
		clauses = append(clauses, "this call "+purpose)
	}
	if errno := catalog.ParseErrno(reason); errno != 0 {
		clauses = append(clauses, "the error is "+catalog.ErrnoName(errno))
	}
	return strings.Join(clauses, "; ")
}

func causesOfCall(m catalog.Match) []finding.Cause {
	name, reason := callIn(m)
	return verbNamed(name).causesOf(reason)
}

// callIn finds the pair of groups of the alternative that matched.
func callIn(m catalog.Match) (name, reason string) {
	if len(m.Groups) > 4 && m.Groups[1] == "" {
		return m.Groups[3], m.Groups[4]
	}
	return m.Groups[1], m.Groups[2]
}

// causesOfOpening ranks by the reason in a match's last group.
func causesOfOpening(m catalog.Match) []finding.Cause {
	switch catalog.ParseErrno(m.Groups[len(m.Groups)-1]) {
	case syscall.EACCES, syscall.EPERM, syscall.ENOENT:
		return []finding.Cause{catalog.HiddenDevice}
	case syscall.ENOMEM, syscall.EAGAIN:
		return exhausted
	case syscall.EIO:
		return []finding.Cause{catalog.HCAWasReset}
	default:
		return []finding.Cause{catalog.HiddenDevice, mixedLibraries, catalog.HCARejected}
	}
}

// describeStatus explains the completion status in a group, and the vendor syndrome that number reads in the next.
func describeStatus(group int, number func(catalog.Match, int) int) func(catalog.Match) string {
	return func(m catalog.Match) string {
		return catalog.DescribeStatus(group)(m) + "; " + describeVendorSyndrome(number(m, group+1))
	}
}

// describeVendorSyndrome gives both spellings, since some libraries print it in decimal and others in hex.
// The vendor publishes no table; UCX's ib_mlx5.h names two.
func describeVendorSyndrome(syndrome int) string {
	meaning, known := map[int]string{0x93: "a page fault in on-demand paging", 0x99: "a packet out of sequence"}[syndrome]
	switch {
	case syndrome == 0:
		return ""
	case !known:
		meaning = "which only the vendor can decode"
	}
	return fmt.Sprintf("the vendor syndrome is 0x%x (%d), %s", syndrome, syndrome, meaning)
}

// The asynchronous events, as ibv_event_type_str prints them.
const (
	portLost     = `port error`
	deviceFailed = `local catastrophic error`
	queueFailed  = `CQ error|local work queue catastrophic error|invalid request local work queue error|` +
		`local access violation work queue error|SRQ catastrophic error|WQ fatal`
	subnetChanged = `port active|client reregistration|SM change|LID change|P_Key change|GID table change|communication established|` +
		`SRQ limit reached|last WQE reached|send queue drained|path migrated`
)

// asyncEvents returns a library's entries for the asynchronous events. Only the text before the event differs between libraries.
func asyncEvents(before catalog.Pattern, source, example string) []catalog.Entry {
	return []catalog.Entry{
		{
			Role: catalog.Opens, Outcome: catalog.LinkLostInJob, Source: source, PrefixOptional: true,
			Pattern: before + `(` + portLost + `)`, Example: example + portLost,
			Decode: catalog.Means("that is IBV_EVENT_PORT_ERR: the link left the Active state"),
		},
		{
			Role: catalog.Opens, Outcome: catalog.DeviceUnusable, Source: source, PrefixOptional: true,
			Pattern: before + `(` + deviceFailed + `)`, Example: example + deviceFailed,
			Title:  "the HCA failed while a program was using it",
			Why:    "All of its queues are lost, and each program has to reopen it.",
			Decode: catalog.Means("that is IBV_EVENT_DEVICE_FATAL"), Causes: catalog.Because(catalog.HCAWasReset),
		},
		{
			Role: catalog.Opens, Outcome: catalog.CompletionError, Source: source, PrefixOptional: true,
			Pattern: before + `(` + queueFailed + `)`, Example: example + "local access violation work queue error",
			Title: "the HCA stopped one of the program's queues",
			Why:   "This side had no work request to report the error on, as when it is the target of an invalid request. The peer's log has the matching completion error.",
			Causes: catalog.If(func(m catalog.Match) bool { return strings.Contains(m.Groups[0], "access violation") },
				[]finding.Cause{catalog.StaleMemory, catalog.BlockedPeerDMA},
				[]finding.Cause{catalog.ProgramBug, catalog.BlockedPeerDMA, catalog.MismatchedPeers}),
		},
		{
			Outcome: catalog.HarmlessMessage, Source: source, PrefixOptional: true,
			Pattern: before + `(` + subnetChanged + `)`, Example: example + "client reregistration",
			Why: "The port came up, or the SM or an address changed. That is harmless unless errors follow it.",
		},
	}
}

var (
	noGPUDirect = catalog.Cause("The buffer is GPU memory, and GPUDirect RDMA is not set up: nvidia-peermem is not loaded, or was built for another driver.",
		finding.Run("Load the module, which interrupts nothing, and check that it stays loaded. To load it at each boot, list it in a file in /etc/modules-load.d.",
			"sudo modprobe nvidia-peermem; lsmod | grep peermem"))
	unpinnable = catalog.Cause("The buffer cannot be pinned: it is unmapped, read-only or a mapped file.",
		finding.Do("If ib_write_bw works on this host, check what the program registers."))
	mixedLinkLayers = catalog.Cause("The two ends chose ports on different networks, such as InfiniBand on one and Ethernet on the other.",
		finding.Run("Compare both hosts, then name the right devices in NCCL_IB_HCA, UCX_NET_DEVICES or the tool's -d.",
			"ibv_devinfo | grep -E 'hca_id|state|link_layer'"))
	mixedLibraries = catalog.Cause("The libraries and the kernel's modules come from different stacks, such as the vendor's and the distribution's.",
		finding.Run("Install the libraries and the modules from one source, and reboot.", "modinfo -n ib_uverbs; ofed_info -s"))
)
