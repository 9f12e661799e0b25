package kernel

import (
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
)

const (
	// rdmaName is how the modules of the RDMA stack begin, and their symbols.
	rdmaName = `(?:ib_|mlx|rdma_|iw_cm|rpcrdma|nv_peer_mem|nvidia[_-]peermem)\w*`
	// rdmaModule captures one as the subject, and for commands.
	rdmaModule = `\b(?P<subject>(?P<MODULE_NAME>` + rdmaName + `))`
	anyModule  = `\b(?P<subject>(?P<MODULE_NAME>[\w-]+))`

	cannotUnload    = "a kernel module of the RDMA stack could not be unloaded"
	cannotUnloadWhy = "The old driver keeps running, so a restart or an update of the stack stops halfway."

	inModule = "kernel/module/"
)

var moduleRefused = catalog.Register(finding.Kind{
	ID: "module-not-loaded", Severity: finding.Critical,
	Title:  "a kernel module of the RDMA stack could not be loaded",
	Why:    "Without the adapter's modules there is no InfiniBand device. Without one above them, only its own service is missing.",
	Causes: []finding.Cause{mixedStacks, otherKernel, untrustedKey},
})

// upperModuleRefused leaves the adapter working.
var upperModuleRefused = catalog.AtSeverity(finding.Warning, moduleRefused)

var (
	mixedStacks = catalog.Cause("It was built against another RDMA stack than the one that is loaded: the vendor's OFED or DOCA, and the kernel's inbox drivers.",
		finding.Run("See where each comes from. Rebuild or reinstall it against the stack in use, and rebuild the initramfs, which may hold the other one.",
			"modinfo -n MODULE_NAME ib_core"))
	otherKernel = catalog.Cause("It was built for another kernel, as after an update under a vendor's OFED.",
		finding.Run("Compare the two. If they differ, reinstall the stack for this kernel.", "uname -r; modinfo -F vermagic MODULE_NAME"))
	untrustedKey = catalog.Cause("Secure Boot is on, and the module is unsigned or its key is not enrolled.",
		finding.Run("If it is on, enrol the signing key with mokutil --import, or turn it off.", "mokutil --sb-state"))
	noPeerMemory = catalog.Cause("The loaded ib_core is the kernel's inbox one. The interface for GPU memory is in the vendor's OFED or DOCA.",
		finding.Run("If the path is not under updates or extra, install that stack and then rebuild this module, or use DMA-BUF, which needs neither.", "modinfo -n ib_core"))
	notInstalled = catalog.Cause("The package that holds it is not installed for this kernel, or the vendor's stack has dropped it.",
		finding.Do("Install the distribution's extra modules, or the vendor's stack for this kernel. MLNX_OFED 5.1 and later have no mlx4."))
	moduleInUse = catalog.Cause("A file system, a program or another module still uses it.",
		finding.Run("Stop those that this lists first, and OpenSM and the jobs. If this host has the only SM, the subnet has none meanwhile.", "lsmod | grep -E '^(ib_|mlx|rdma)'"))
)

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
		{
			Role: catalog.Standalone, Outcome: catalog.HarmlessMessage, PrefixOptional: true,
			Pattern: `^` + rdmaModule + `: module verification failed|^` + rdmaModule + `: loading out-of-tree module taints`,
			Source:  inModule + "main.c",
			Example: "mlx_compat: module verification failed: signature and/or required key missing - tainting kernel",
			Why:     "The module is not the distribution's own. The kernel notes that, and loads it all the same. No action is needed.",
		},
		{
			Outcome: moduleRefused, PrefixOptional: true, Classify: byModule,
			Pattern: anyModule + `: Unknown symbol ib_(?:un)?register_peer_memory_client`,
			Source:  inModule + "main.c",
			Example: "nvidia_peermem: Unknown symbol ib_register_peer_memory_client (err -2)",
			Causes:  catalog.Because(noPeerMemory, mixedStacks),
		},
		{
			Outcome: moduleRefused, PrefixOptional: true, Classify: byModule,
			Pattern: anyModule + `: Unknown symbol _*` + rdmaName + `|` + anyModule + `: disagrees about version of symbol _*` + rdmaName,
			Source:  inModule + "main.c",
			Example: "ib_ipoib: Unknown symbol ib_sa_path_rec_get (err -22)",
			Causes:  catalog.Because(mixedStacks, otherKernel),
		},
		{
			Outcome: moduleRefused, PrefixOptional: true, Classify: byModule,
			Pattern: rdmaModule + `: (?:Unknown|disagrees about version of|exports duplicate) symbol |` + rdmaModule + `: version magic '`,
			Source:  inModule + "version.c",
			Example: "mlx5_core: disagrees about version of symbol module_layout",
			Causes:  catalog.Because(otherKernel, mixedStacks),
		},
		{
			Outcome: unnamedModuleRefused, PrefixOptional: true,
			Pattern: `Loading of (?:unsigned module|module with \w+ \w+) is rejected|unsigned module loading is restricted`,
			Source:  inModule + "signing.c",
			Example: "Loading of module with unavailable key is rejected",
			Title:   "the kernel refused a module for its signature",
			Why:     "The kernel does not say which. If the adapter has no driver, or a vendor's stack was just installed, it is that.",
			Causes:  catalog.Because(untrustedKey),
		},
		{
			Outcome: catalog.BadParameter, PrefixOptional: true,
			Pattern: rdmaModule + `: [Uu]nknown parameter |` + rdmaModule + `: \S+ invalid for parameter`,
			Source:  inModule + "main.c",
			Example: "mlx4_core: unknown parameter 'enable_qinq' ignored",
			Classify: func(m catalog.Match) *catalog.Outcome {
				if strings.HasSuffix(m.Body, " ignored") { // left over on many a healthy host
					return ignoredParameter
				}
				return catalog.BadParameter
			},
		},
	},
}

var (
	unnamedModuleRefused = catalog.AtSeverity(finding.Warning, moduleRefused).With(catalog.Traits{Refine: refineUnnamedModule})
	ignoredParameter     = catalog.AtSeverity(finding.Note, catalog.BadParameter)
)

var Modprobe = catalog.Layer{
	Name: "modprobe", Project: "kmod", Topic: logs.RDMA,
	Keywords: []string{"Key was rejected", "Required key not available"},
	Phrases:  func() []string { return []string{"Invalid module format", "nv_peer_mem", "nvidia_peermem"} },
	Entries: []catalog.Entry{
		{
			Role: catalog.Context, PrefixOptional: true,
			Pattern: `Module already in kernel|could not insert module .*File exists`,
			Source:  "tools/modprobe.c",
			Example: "modprobe: ERROR: could not insert 'ib_core': Module already in kernel",
		},
		{
			Outcome: moduleRefused, PrefixOptional: true, Classify: byModule,
			Pattern: `could not insert (?:'|module \S*)` + rdmaModule + `\S*: |Error inserting ` + rdmaModule + ` \S*: `,
			Source:  "tools/modprobe.c",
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
			Outcome: moduleRefused, PrefixOptional: true, Classify: byModule,
			Pattern: `FATAL: Module ` + rdmaModule + ` not found`,
			Source:  "tools/modprobe.c",
			Example: "modprobe: FATAL: Module mlx4_ib not found in directory /lib/modules/6.1.0-18-amd64",
			Causes:  catalog.Because(notInstalled),
		},
		{
			Outcome: catalog.OperationFailed, PrefixOptional: true,
			Pattern: `Module ` + rdmaModule + ` is in use`,
			Source:  "tools/rmmod.c",
			Example: "rmmod: ERROR: Module ib_core is in use by: rpcrdma",
			Title:   cannotUnload, Why: cannotUnloadWhy,
			Causes: catalog.Because(moduleInUse),
		},
	},
}

var notRoot = catalog.Cause("The command was not run as root, or was run in a container.", finding.Do("Run it with sudo on the host."))

// byModule goes by whether an adapter can work without the module.
func byModule(m catalog.Match) *catalog.Outcome {
	essential := []string{"ib_core", "ib_mthca", "mlx_compat", "mlxfw", "mlx4_core", "mlx4_ib", "mlx5_core", "mlx5_ib"}
	if slices.ContainsFunc(m.Groups, func(name string) bool { return slices.Contains(essential, name) }) {
		return moduleRefused
	}
	return upperModuleRefused
}

var Openibd = catalog.Layer{
	Name: "openibd", Project: "MLNX_OFED", Topic: logs.RDMA,
	Keywords: []string{"openibd", "HCA driver and Access", "Infiniband driver stack", "Unloading ib_"},
	Entries: []catalog.Entry{
		{
			Outcome: moduleRefused, PrefixOptional: true,
			Pattern: `Module ` + rdmaName + ` (?:belong to \S+ which is not a part of|does not belong to) MLNX_`,
			Source:  "ofed_scripts/openibd",
			Example: "Module mlx5_core belong to kernel-modules which is not a part of MLNX_OFED, skipping...",
			Causes:  catalog.Because(otherKernel, notInstalled),
		},
		{
			Outcome: moduleRefused, PrefixOptional: true,
			Pattern: `Loading (?:Mellanox \w+ HCA driver|HCA driver and Access Layer):.*FAILED`,
			Source:  "ofed_scripts/openibd",
			Example: "Loading Mellanox MLX5 HCA driver:                          [FAILED]",
			Decode:  catalog.Means("the reason is in the kernel's log"),
		},
		{
			Outcome: catalog.OperationFailed, PrefixOptional: true,
			Pattern: `Unloading ` + rdmaModule + `.*FAILED|Cannot unload the Infiniband driver stack`,
			Source:  "ofed_scripts/openibd",
			Example: "Unloading mlx5_ib                                          [FAILED]",
			Title:   cannotUnload, Why: cannotUnloadWhy,
			Causes: catalog.Because(moduleInUse),
		},
	},
}

func refineUnnamedModule(f finding.Finding, i catalog.Incident) finding.Finding {
	if !i.DriverLoaded {
		return f
	}
	f.Severity = finding.Note
	return f.Saw("an HCA driver did load")
}
