package explain

import (
	"maps"
	"slices"
	"strings"
	"syscall"

	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// readBesideEntries is the wording on which a verdict rests, and which no entry's pattern spells out.
var readBesideEntries = []pattern{
	// Which device is where.
	pciAddress + `|\b(?:0x)?[0-9a-f]{2}:(?:0x)?[0-9a-f]{2}\.[0-7]\b`,
	`^(?:pci|vfio-pci|pcieport|pciehp|dpc|ib_mthca|ib_qib|hfi1):? ` + pciAddress,
	`\[[0-9a-f]{4}:[0-9a-f]{4}\](?: type 0[01] class 0x[0-9a-f]{6}| error status)?`,
	`^[0-9a-f:]+\.[0-7] (?:(?:Infiniband|Ethernet|Network) |[\w -]+ )controller\b(?:.*Mellanox)?`,
	// A multicast group's partition, and whether it is the broadcast group.
	`\bff1[0-9a-f]:[46]01b:[0-9a-f]{4}:(?:(?:0{1,4}:){3}ffff:ffff\b)?`,
	// What judges look for.
	`^Linux version \S*(?:-rc|-next)|\baborting\b| ignored$|\bLSO\b|\bpermissive=1|event severity: (?:corrected|info|recoverable|fatal)\b`,
}

// decodedPhrases are those that decoders look for, apart from the ones in tables.
var decodedPhrases = []string{
	"uplink bus error", "DDR data error", "internal parity error", "pci_enable_sriov", "Invalid module format", "nv_peer_mem", "nvidia_peermem",
	"MFE_CR_ERROR",
}

// Glossary lists the catalogue's phrases and identifiers that may stand in any message.
func Glossary() []string {
	const lastErrno = 133
	glossary := slices.Concat(decodedPhrases, statusWords, slices.Collect(maps.Values(mlx5Opcodes)), slices.Collect(maps.Keys(mthcaNames)))
	for errno := range syscall.Errno(lastErrno) {
		glossary = append(glossary, (errno + 1).Error())
	}
	for _, c := range mlx4Opcodes {
		glossary = append(glossary, c.name)
	}
	for _, e := range moduleErrors {
		glossary = append(glossary, e.words)
	}
	for _, bit := range aerBits {
		glossary = append(glossary, bit.name, bit.oldName)
	}
	for l, e := range entries {
		if !l.namesPrograms() {
			glossary = append(glossary, identifier().FindAllString(l.namelessExample(e)+" "+string(e.pattern), -1)...)
		}
	}
	return glossary
}

var (
	// identifier matches the name of a function or of a field.
	identifier = lazy.Compile(`\w+_\w+`)
	// program matches where the kernel's messages name one.
	program = lazy.Compile(`\b(?:process|task) \S+(?: \(\S+\))?|"[^"]*"`)
)

// isOfDevices is false of the layers that may name a peer or a user.
func (l *layer) isOfDevices() bool { return l.kind == cardDriver || l.kind == platform }

// DeviceExamples lists the examples of the layers that speak of hardware alone.
func DeviceExamples() []string {
	var examples []string
	for l, e := range entries {
		if l.isOfDevices() {
			examples = append(examples, l.namelessExample(e))
		}
	}
	return examples
}

// namesPrograms is true of jobs and tools, whose entries are full of names that a site may use too.
func (l *layer) namesPrograms() bool { return l.kind == job || l.kind == tool }

func (l *layer) namelessExample(e *entry) string {
	if l.namesPrograms() {
		return ""
	}
	return strings.TrimSpace(program().ReplaceAllString(e.example, ""))
}
