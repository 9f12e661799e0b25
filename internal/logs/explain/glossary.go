package explain

import (
	"strings"
	"sync"
	"syscall"

	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/layers"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// alwaysKnown matches the text that affects a finding, but that no entry's pattern spells out.
var alwaysKnown = sync.OnceValue(func() []catalog.Pattern {
	patterns := []catalog.Pattern{ // which device is at which address
		catalog.PCIAddress + `|\b(?:0x)?[0-9a-f]{2}:(?:0x)?[0-9a-f]{2}\.[0-7]\b`,
		`^(?:pci|vfio-pci|pcieport|pciehp|dpc|ib_mthca|ib_qib|hfi1):? ` + catalog.PCIAddress,
		`\[[0-9a-f]{4}:[0-9a-f]{4}\](?: type 0[01] class 0x[0-9a-f]{6}| error status)?`,
		`^[0-9a-f:]+\.[0-7] (?:(?:Infiniband|Ethernet|Network) |[\w -]+ )controller\b(?:.*Mellanox)?`,
	}
	for _, l := range layers.All {
		patterns = append(patterns, l.Preserve)
	}
	return patterns
})

// Glossary lists the catalogue's phrases and identifiers that redaction keeps in any message.
func Glossary() []string {
	const lastErrno = 133
	var glossary []string
	for errno := range syscall.Errno(lastErrno) {
		glossary = append(glossary, (errno + 1).Error())
	}
	for _, l := range layers.All {
		if l.Phrases != nil {
			glossary = append(glossary, l.Phrases()...)
		}
	}
	for l, e := range layers.Entries {
		if !namesPrograms(l) {
			glossary = append(glossary, identifier().FindAllString(exampleWithoutNames(l, e)+" "+string(e.Pattern), -1)...)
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

// isAboutDevices is false of the layers that may name a peer or a user.
func isAboutDevices(l *catalog.Layer) bool {
	return l.Class == catalog.Driver || l.Class == catalog.Platform
}

// DeviceExamples lists the examples of the layers whose messages are only about hardware.
func DeviceExamples() []string {
	var examples []string
	for l, e := range layers.Entries {
		if isAboutDevices(l) {
			examples = append(examples, exampleWithoutNames(l, e))
		}
	}
	return examples
}

// namesPrograms is true of jobs and tools, whose entries are full of names that a site may use too.
func namesPrograms(l *catalog.Layer) bool { return l.Class == catalog.Job || l.Class == catalog.Tool }

func exampleWithoutNames(l *catalog.Layer, e *catalog.Entry) string {
	if namesPrograms(l) {
		return ""
	}
	return strings.TrimSpace(program().ReplaceAllString(e.Example, ""))
}
