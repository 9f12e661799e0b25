package explain

import (
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

const (
	// rdmaName is how the modules of the RDMA stack begin, and their symbols.
	rdmaName = `(?:ib_|mlx|rdma_|iw_cm|rpcrdma|nv_peer_mem|nvidia[_-]peermem)\w*`
	// rdmaModule captures one as the subject, and for commands.
	rdmaModule = `\b(?P<subject>(?P<MODULE_NAME>` + rdmaName + `))`
	anyModule  = `\b(?P<subject>(?P<MODULE_NAME>[\w-]+))`

	cannotUnload   = "a kernel module of the RDMA stack could not be unloaded"
	oldDriverStays = "The old driver keeps running, so a restart or an update of the stack stops halfway."

	inModule = "kernel/module/"
)

var moduleRefused = register(finding.Kind{
	ID: "module-not-loaded", Severity: finding.Critical, Affects: finding.Host,
	Title:  "a kernel module of the RDMA stack could not be loaded",
	Why:    "Without the adapter's modules there is no InfiniBand device. Without one above them, only its own service is missing.",
	Causes: []finding.Cause{mixedStacks, otherKernel, untrustedKey},
})

// upperModuleRefused leaves the adapter working.
var upperModuleRefused = atSeverity(finding.Warning, moduleRefused)

var (
	mixedStacks = cause("It was built against another RDMA stack than the one that is loaded: the vendor's OFED or DOCA, and the kernel's inbox drivers.",
		finding.Run("See where each comes from. Rebuild or reinstall it against the stack in use, and rebuild the initramfs, which may hold the other one.",
			"modinfo -n MODULE_NAME ib_core"))
	otherKernel = cause("It was built for another kernel, as after an update under a vendor's OFED.",
		finding.Run("Compare the two. If they differ, reinstall the stack for this kernel.", "uname -r; modinfo -F vermagic MODULE_NAME"))
	untrustedKey = cause("Secure Boot is on, and the module is unsigned or its key is not enrolled.",
		finding.Run("If it is on, enrol the signing key with mokutil --import, or turn it off.", "mokutil --sb-state"))
	noPeerMemory = cause("The loaded ib_core is the kernel's inbox one. The interface for GPU memory is in the vendor's OFED or DOCA.",
		finding.Run("If the path is not under updates or extra, install that stack and then rebuild this module, or use DMA-BUF, which needs neither.", "modinfo -n ib_core"))
	notInstalled = cause("The package that holds it is not installed for this kernel, or the vendor's stack has dropped it.",
		finding.Do("Install the distribution's extra modules, or the vendor's stack for this kernel. MLNX_OFED 5.1 and later have no mlx4."))
	moduleInUse = cause("A file system, a program or another module still uses it.",
		finding.Run("Stop those that this lists first, and OpenSM and the jobs. If this host has the only SM, the subnet has none meanwhile.", "lsmod | grep -E '^(ib_|mlx|rdma)'"))
)

var modules = layer{
	name: "kernel modules", project: "Linux",
	entries: []entry{
		{
			role: harmless, outcome: harmlessMessage, unmistakable: true,
			pattern: `^` + rdmaModule + `: module verification failed|^` + rdmaModule + `: loading out-of-tree module taints`,
			source:  inModule + "main.c",
			example: "mlx_compat: module verification failed: signature and/or required key missing - tainting kernel",
			why:     "The module is not the distribution's own. The kernel notes that, and loads it all the same. No action is needed.",
		},
		{
			outcome: moduleRefused, unmistakable: true, judge: byModule,
			pattern: anyModule + `: Unknown symbol ib_(?:un)?register_peer_memory_client`,
			source:  inModule + "main.c",
			example: "nvidia_peermem: Unknown symbol ib_register_peer_memory_client (err -2)",
			causes:  because(noPeerMemory, mixedStacks),
		},
		{
			outcome: moduleRefused, unmistakable: true, judge: byModule,
			pattern: anyModule + `: Unknown symbol _*` + rdmaName + `|` + anyModule + `: disagrees about version of symbol _*` + rdmaName,
			source:  inModule + "main.c",
			example: "ib_ipoib: Unknown symbol ib_sa_path_rec_get (err -22)",
			causes:  because(mixedStacks, otherKernel),
		},
		{
			outcome: moduleRefused, unmistakable: true, judge: byModule,
			pattern: rdmaModule + `: (?:Unknown|disagrees about version of|exports duplicate) symbol |` + rdmaModule + `: version magic '`,
			source:  inModule + "version.c",
			example: "mlx5_core: disagrees about version of symbol module_layout",
			causes:  because(otherKernel, mixedStacks),
		},
		{
			outcome: unnamedModuleRefused, unmistakable: true,
			pattern: `Loading of (?:unsigned module|module with \w+ \w+) is rejected|unsigned module loading is restricted`,
			source:  inModule + "signing.c",
			example: "Loading of module with unavailable key is rejected",
			title:   "the kernel refused a module for its signature",
			why:     "The kernel does not say which. If the adapter has no driver, or a vendor's stack was just installed, it is that.",
			causes:  because(untrustedKey),
		},
		{
			outcome: badParameter, unmistakable: true,
			pattern: rdmaModule + `: [Uu]nknown parameter |` + rdmaModule + `: \S+ invalid for parameter`,
			source:  inModule + "main.c",
			example: "mlx4_core: unknown parameter 'enable_qinq' ignored",
			judge: func(m match) *finding.Kind {
				if strings.HasSuffix(m.body, " ignored") { // left over on many a healthy host
					return ignoredParameter
				}
				return badParameter
			},
		},
	},
}

var (
	unnamedModuleRefused = atSeverity(finding.Warning, moduleRefused)
	ignoredParameter     = atSeverity(finding.Note, badParameter)
)

var moduleTools = layer{
	name: "modprobe", project: "kmod",
	entries: []entry{
		{
			role: aside, unmistakable: true,
			pattern: `Module already in kernel|could not insert module .*File exists`,
			source:  "tools/modprobe.c",
			example: "modprobe: ERROR: could not insert 'ib_core': Module already in kernel",
		},
		{
			outcome: moduleRefused, unmistakable: true, judge: byModule,
			pattern: `could not insert (?:'|module \S*)` + rdmaModule + `\S*: |Error inserting ` + rdmaModule + ` \S*: `,
			source:  "tools/modprobe.c",
			example: "modprobe: ERROR: could not insert 'mlx5_core': Key was rejected by service",
			causes: func(m match) []finding.Cause {
				switch {
				case strings.Contains(m.body, "Key was rejected"), strings.Contains(m.body, "key not available"):
					return []finding.Cause{untrustedKey}
				case strings.Contains(m.body, "not permitted"):
					return []finding.Cause{untrustedKey, notRoot}
				case strings.Contains(m.body, " format"):
					return []finding.Cause{otherKernel, mixedStacks}
				case strings.Contains(m.body, "peer"):
					return []finding.Cause{noPeerMemory, mixedStacks}
				case strings.Contains(m.body, "Cannot allocate memory"):
					return []finding.Cause{lowMemory}
				}
				return []finding.Cause{mixedStacks, wrongParameter, otherKernel}
			},
		},
		{
			outcome: moduleRefused, unmistakable: true, judge: byModule,
			pattern: `FATAL: Module ` + rdmaModule + ` not found`,
			source:  "tools/modprobe.c",
			example: "modprobe: FATAL: Module mlx4_ib not found in directory /lib/modules/6.1.0-18-amd64",
			causes:  because(notInstalled),
		},
		{
			outcome: operationFailed, unmistakable: true,
			pattern: `Module ` + rdmaModule + ` is in use`,
			source:  "tools/rmmod.c",
			example: "rmmod: ERROR: Module ib_core is in use by: rpcrdma",
			title:   cannotUnload, why: oldDriverStays,
			causes: because(moduleInUse),
		},
	},
}

var notRoot = cause("The command was not run as root, or was run in a container.", finding.Do("Run it with sudo on the host."))

// byModule goes by whether an adapter can work without the module.
func byModule(m match) *finding.Kind {
	essential := []string{"ib_core", "ib_mthca", "mlx_compat", "mlxfw", "mlx4_core", "mlx4_ib", "mlx5_core", "mlx5_ib"}
	if slices.ContainsFunc(m.groups, func(name string) bool { return slices.Contains(essential, name) }) {
		return moduleRefused
	}
	return upperModuleRefused
}

var openibd = layer{
	name: "openibd", project: "MLNX_OFED",
	entries: []entry{
		{
			outcome: moduleRefused, unmistakable: true,
			pattern: `Module ` + rdmaName + ` (?:belong to \S+ which is not a part of|does not belong to) MLNX_`,
			source:  "ofed_scripts/openibd",
			example: "Module mlx5_core belong to kernel-modules which is not a part of MLNX_OFED, skipping...",
			causes:  because(otherKernel, notInstalled),
		},
		{
			outcome: moduleRefused, unmistakable: true,
			pattern: `Loading (?:Mellanox \w+ HCA driver|HCA driver and Access Layer):.*FAILED`,
			source:  "ofed_scripts/openibd",
			example: "Loading Mellanox MLX5 HCA driver:                          [FAILED]",
			decode:  says("the reason is in the kernel's log"),
		},
		{
			outcome: operationFailed, unmistakable: true,
			pattern: `Unloading ` + rdmaModule + `.*FAILED|Cannot unload the Infiniband driver stack`,
			source:  "ofed_scripts/openibd",
			example: "Unloading mlx5_ib                                          [FAILED]",
			title:   cannotUnload, why: oldDriverStays,
			causes: because(moduleInUse),
		},
	},
}
