package kernel

import (
	"strings"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
)

// Boot say what kind of machine a log is from.
var Boot = catalog.Layer{
	Name: "the kernel's boot", Project: "Linux", Topic: logs.Boot,
	Keywords: []string{
		"Linux version", "Command line: ", "command line: ", "Allowing #", "nr_cpu_ids", "Hypervisor detected", "iommu: Default",
		"Secure boot", "Kernel is locked down",
	},
	Preserve: `^Linux version \S*(?:-rc|-next)`,
	Entries: []catalog.Entry{
		{
			Role: catalog.Context, PrefixOptional: true,
			Pattern: `^Linux version (\S+)`,
			Source:  "init/version.c",
			Example: "Linux version 6.4.0-rc3",
			Learn: func(m catalog.Match, e *catalog.Evidence) {
				e.Prerelease = strings.Contains(m.Groups[1], "-rc") || strings.Contains(m.Groups[1], "-next")
			},
		},
		{
			Role: catalog.Context, PrefixOptional: true,
			Pattern: `\bAllowing (\d{1,5}) (?:CPUs|present CPUs plus (\d{1,5}) hotplug)`,
			Source:  "arch/x86/kernel/smpboot.c",
			Example: "smpboot: Allowing 32 CPUs, 16 hotplug CPUs",
			Learn:   func(m catalog.Match, e *catalog.Evidence) { e.PossibleCPUs = fact.Known(m.Decimal(1) + m.Decimal(2)) },
		},
		{
			Role: catalog.Context, PrefixOptional: true,
			Pattern: `^Hypervisor detected`,
			Source:  "arch/x86/kernel/cpu/hypervisor.c",
			Example: "Hypervisor detected: KVM",
			Learn:   func(_ catalog.Match, e *catalog.Evidence) { e.Guest = true },
		},
		{
			Role: catalog.Context, PrefixOptional: true,
			Pattern: `iommu: Default domain type: Passthrough`,
			Source:  "drivers/iommu/iommu.c",
			Example: "iommu: Default domain type: Passthrough (set via kernel command line)",
			Learn:   func(_ catalog.Match, e *catalog.Evidence) { e.IOMMU = fact.Known(false) },
		},
	},
}

// DeviceLists admits the lines of lspci and of the kernel's bus scan, from which explain learns what is at a PCI address.
// A host's facts do not keep them, because they list its devices already.
var DeviceLists = catalog.Layer{Name: "PCI devices", Topic: logs.Programs, Keywords: []string{"controller: ", "controller [0", "type 00 class"}}
