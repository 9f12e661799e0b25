package explain

import (
	"strings"

	"github.com/ibdoctor/ibdoctor/fact"
)

// bootLines say what kind of machine a log is from.
var bootLines = layer{
	name: "the kernel's boot", project: "Linux",
	entries: []entry{
		{
			role: aside, unmistakable: true,
			pattern: `^Linux version (\S+)`,
			source:  "init/version.c",
			example: "Linux version 6.4.0-rc3",
			learn: func(m match, e *evidence) {
				e.prerelease = strings.Contains(m.groups[1], "-rc") || strings.Contains(m.groups[1], "-next")
			},
		},
		{
			role: aside, unmistakable: true,
			pattern: `\bAllowing (\d{1,5}) (?:CPUs|present CPUs plus (\d{1,5}) hotplug)`,
			source:  "arch/x86/kernel/smpboot.c",
			example: "smpboot: Allowing 32 CPUs, 16 hotplug CPUs",
			learn:   func(m match, e *evidence) { e.possibleCPUs = fact.Known(m.decimal(1) + m.decimal(2)) },
		},
		{
			role: aside, unmistakable: true,
			pattern: `^Hypervisor detected`,
			source:  "arch/x86/kernel/cpu/hypervisor.c",
			example: "Hypervisor detected: KVM",
			learn:   func(_ match, e *evidence) { e.guest = true },
		},
		{
			role: aside, unmistakable: true,
			pattern: `iommu: Default domain type: Passthrough`,
			source:  "drivers/iommu/iommu.c",
			example: "iommu: Default domain type: Passthrough (set via kernel command line)",
			learn:   func(_ match, e *evidence) { e.iommu = fact.Known(false) },
		},
	},
}
