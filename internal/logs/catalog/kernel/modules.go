package kernel

import (
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
)

const (
	// rdmaName matches the names of the RDMA stack's modules and symbols.
	rdmaName = `(?:ib_|mlx|rdma_|iw_cm|rpcrdma|nv_peer_mem|nvidia[_-]peermem)\w*`
	// rdmaModule captures one as the subject, and for commands.
	rdmaModule = `\b(?P<subject>(?P<MODULE_NAME>` + rdmaName + `))`
	anyModule  = `\b(?P<subject>(?P<MODULE_NAME>[\w-]+))`

	inModule = "kernel/module/"
)

var moduleRefused = catalog.Register(finding.Kind{
	ID: "module-not-loaded", Severity: finding.Critical,
	Title:  "a kernel module of the RDMA stack could not be loaded",
	Why:    "Without the HCA's modules there is no InfiniBand device. Without an upper-layer module, only its service is missing.",
	Causes: []finding.Cause{mixedStacks, otherKernel, untrustedKey},
})

// upperModuleRefused leaves the HCA working.
var upperModuleRefused = catalog.AtSeverity(finding.Warning, moduleRefused)

var (
	mixedStacks = catalog.Cause("The module was built against another RDMA stack than the loaded one: vendor OFED or DOCA modules are mixed with the kernel's inbox drivers.",
		finding.Run("Check where each module comes from. Rebuild or reinstall it against the stack in use, and rebuild the initramfs, which may contain the other stack.",
			"modinfo -n MODULE_NAME ib_core"))
	otherKernel = catalog.Cause("The module was built for another kernel. This happens after a kernel update with a vendor OFED installed.",
		finding.Run("Compare the kernel's version with the module's. If they differ, reinstall the stack for this kernel.", "uname -r; modinfo -F vermagic MODULE_NAME"))
	untrustedKey = catalog.Cause("Secure Boot is on, and the module is unsigned or its key is not enrolled.",
		finding.Run("If Secure Boot is on, enrol the signing key with mokutil --import, or turn Secure Boot off.", "mokutil --sb-state"))
	noPeerMemory = catalog.Cause("The loaded ib_core is the kernel's inbox version. Only the vendor's OFED or DOCA has the peer memory interface for GPUs.",
		finding.Run("If the path is not under updates or extra, install that stack and then rebuild this module, or use DMA-BUF, which needs neither.",
			"modinfo -n ib_core"))
	notInstalled = catalog.Cause("The module's package is not installed for this kernel, or the vendor's stack no longer includes it.",
		finding.Do("Install the distribution's extra modules, or the vendor's stack for this kernel. MLNX_OFED 5.1 and later have no mlx4."))
)

var cannotUnload = catalog.Entry{
	Outcome: catalog.OperationFailed, Title: "a kernel module of the RDMA stack could not be unloaded",
	Why: "The old driver keeps running, so a restart or an update of the stack does not complete.",
	Causes: catalog.Because(catalog.Cause("A file system, a program or another module still uses it.",
		finding.Run("First stop the users that this lists, OpenSM and the jobs. If this host runs the only SM, the subnet has no SM meanwhile.",
			"lsmod | grep -E '^(ib_|mlx|rdma)'"))),
}

// Modules has the messages of the kernel's module loader.
var Modules = catalog.Layer{
	Name: "kernel modules", Project: "Linux", Topic: logs.RDMA,
	Keywords: []string{
		"mlx_", "nv_peer_mem", "nvidia_peermem", "nvidia-peermem", "symbol ib_",
		// The kernel does not always name the module that it rejects.
		"unsigned module", "module with unavailable key", "module with unsupported crypto", "Unknown symbol", "disagrees about version",
		"version magic", "exports duplicate symbol",
	},
	Preserve: ` ignored$`,
	Entries: []catalog.Entry{
		catalog.Harmless(inModule+"main.c",
			`^`+rdmaModule+`: module verification failed|^`+rdmaModule+`: loading out-of-tree module taints`,
			"mlx_compat: module verification failed: signature and/or required key missing - tainting kernel",
			"The module does not come from the distribution. The kernel logs that, and loads it anyway. No action is needed."),
		{
			Outcome: moduleRefused, Source: inModule + "main.c", Classify: byModule,
			Pattern: anyModule + `: Unknown symbol ib_(?:un)?register_peer_memory_client`,
			Example: "nvidia_peermem: Unknown symbol ib_register_peer_memory_client (err -2)",
			Causes:  catalog.Because(noPeerMemory, mixedStacks),
		},
		{
			Outcome: moduleRefused, Source: inModule + "main.c", Classify: byModule,
			Pattern: anyModule + `: Unknown symbol _*` + rdmaName + `|` + anyModule + `: disagrees about version of symbol _*` + rdmaName,
			Example: "ib_ipoib: Unknown symbol ib_sa_path_rec_get (err -22)",
			Causes:  catalog.Because(mixedStacks, otherKernel),
		},
		{
			Outcome: moduleRefused, Source: inModule + "version.c", Classify: byModule,
			Pattern: rdmaModule + `: (?:Unknown|disagrees about version of|exports duplicate) symbol |` + rdmaModule + `: version magic '`,
			Example: "mlx5_core: disagrees about version of symbol module_layout",
			Causes:  catalog.Because(otherKernel, mixedStacks),
		},
		{
			Outcome: unnamedModuleRefused, Source: inModule + "signing.c",
			Pattern: `Loading of (?:unsigned module|module with \w+ \w+) is rejected|unsigned module loading is restricted`,
			Example: "Loading of module with unavailable key is rejected",
			Title:   "the kernel rejected a module's signature",
			Why:     "The kernel does not name the module. If the HCA has no driver, or a vendor's stack was just installed, it is probably an RDMA module.",
			Causes:  catalog.Because(untrustedKey),
		},
		{
			Outcome: catalog.BadParameter, Source: inModule + "main.c",
			Pattern: rdmaModule + `: [Uu]nknown parameter |` + rdmaModule + `: \S+ invalid for parameter`,
			Example: "mlx4_core: unknown parameter 'enable_qinq' ignored",
			// Many healthy hosts have obsolete options, which the kernel ignores.
			Classify: catalog.If(func(m catalog.Match) bool { return strings.HasSuffix(m.Body, " ignored") },
				ignoredParameter, catalog.BadParameter),
		},
	},
}

var (
	unnamedModuleRefused = catalog.AtSeverity(finding.Warning, moduleRefused).With(catalog.Traits{Refine: refineUnnamedModule})
	ignoredParameter     = catalog.AtSeverity(finding.Note, catalog.BadParameter)
)

// Modprobe has the messages of modprobe, insmod and rmmod.
var Modprobe = catalog.Layer{
	Name: "modprobe", Project: "kmod", Topic: logs.RDMA,
	Keywords: []string{"Key was rejected", "Required key not available"},
	Phrases:  func() []string { return []string{"Invalid module format", "nv_peer_mem", "nvidia_peermem"} },
	Entries: []catalog.Entry{
		catalog.Ignored("tools/modprobe.c", `Module already in kernel|could not insert module .*File exists`,
			"modprobe: ERROR: could not insert 'ib_core': Module already in kernel"),
		{
			Outcome: moduleRefused, Source: "tools/modprobe.c", Classify: byModule,
			Pattern: `could not insert (?:'|module \S*)` + rdmaModule + `\S*: |Error inserting ` + rdmaModule + ` \S*: `,
			Example: "modprobe: ERROR: could not insert 'mlx5_core': Key was rejected by service",
			Causes: func(m catalog.Match) []finding.Cause {
				switch {
				case strings.Contains(m.Body, "Key was rejected"), strings.Contains(m.Body, "key not available"):
					return []finding.Cause{untrustedKey}
				case strings.Contains(m.Body, "not permitted"):
					return []finding.Cause{untrustedKey, notRoot}
				case strings.Contains(m.Body, " format"):
					return []finding.Cause{otherKernel, mixedStacks}
				case strings.Contains(m.Body, "peer"):
					return []finding.Cause{noPeerMemory, mixedStacks}
				case strings.Contains(m.Body, "Cannot allocate memory"):
					return []finding.Cause{catalog.LowMemory}
				}
				return []finding.Cause{mixedStacks, catalog.WrongParameter, otherKernel}
			},
		},
		{
			Outcome: moduleRefused, Source: "tools/modprobe.c", Classify: byModule,
			Pattern: `FATAL: Module ` + rdmaModule + ` not found`,
			Example: "modprobe: FATAL: Module mlx4_ib not found in directory /lib/modules/6.1.0-18-amd64",
			Causes:  catalog.Because(notInstalled),
		},
		cannotUnload.For("tools/rmmod.c", `Module `+rdmaModule+` is in use`,
			"rmmod: ERROR: Module ib_core is in use by: rpcrdma"),
	},
}

var notRoot = catalog.Cause("The command was not run as root, or was run in a container.", finding.Do("Run it with sudo on the host."))

// byModule sets the severity by whether an HCA can work without the module.
func byModule(m catalog.Match) *catalog.Outcome {
	essential := []string{"ib_core", "ib_mthca", "mlx_compat", "mlxfw", "mlx4_core", "mlx4_ib", "mlx5_core", "mlx5_ib"}
	if slices.ContainsFunc(m.Groups, func(name string) bool { return slices.Contains(essential, name) }) {
		return moduleRefused
	}
	return upperModuleRefused
}

// Openibd has the messages of MLNX_OFED's start-up script.
var Openibd = catalog.Layer{
	Name: "openibd", Project: "MLNX_OFED", Topic: logs.RDMA,
	Keywords: []string{"openibd", "HCA driver and Access", "Infiniband driver stack", "Unloading ib_"},
	Entries: []catalog.Entry{
		{
			Outcome: moduleRefused, Source: "ofed_scripts/openibd",
			Pattern: `Module ` + rdmaName + ` (?:belong to \S+ which is not a part of|does not belong to) MLNX_`,
			Example: "Module mlx5_core belong to kernel-modules which is not a part of MLNX_OFED, skipping...",
			Causes:  catalog.Because(otherKernel, notInstalled),
		},
		{
			Outcome: moduleRefused, Source: "ofed_scripts/openibd",
			Pattern: `Loading (?:Mellanox \w+ HCA driver|HCA driver and Access Layer):.*FAILED`,
			Example: "Loading Mellanox MLX5 HCA driver:                          [FAILED]",
			Decode:  catalog.Means("the reason is in the kernel's log"),
		},
		cannotUnload.For("ofed_scripts/openibd", `Unloading `+rdmaModule+`.*FAILED|Cannot unload the Infiniband driver stack`,
			"Unloading mlx5_ib                                          [FAILED]"),
	},
}

func refineUnnamedModule(f finding.Finding, i catalog.Incident) finding.Finding {
	if !i.DriverLoaded {
		return f
	}
	f.Severity = finding.Note
	return f.Saw("an HCA driver did load")
}
