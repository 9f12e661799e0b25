// Package explain turns log messages into findings. A catalogue says what each
// message means, and an [Analysis] gathers the messages into incidents.
package explain

import (
	"strconv"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// The first entry that matches a line wins, so the special comes before the general.
var catalogue = []*layer{
	&bootLines, &pcie, &iommu, &modules, &moduleTools, &openibd, &crashes,
	&mlx4, &mlx5, &mthca, &anyDriver, &mlx4Families, &mlx5Families, &otherAdapters, &ipoib, &ibCore, &unprefixed,
	&blockStorage, &lustre, &storageScale, &oomKiller, &gpuDriver,
	&openSM, &diags, &ibstat, &ibqueryerrors, &ibdiagnet, &flint,
	&nccl, &pytorch, &ucx, &charm, &openMPI, &mvapich, &mpich, &intelMPI, &slurm, &otherSchedulers,
	&perftest, &libibverbs, &runtimes,
}

// A layer is a driver or a program, with the messages that it prints.
type layer struct {
	name    string // also the subject of a message that names none
	project string // where the entries' sources are
	kind    kind

	// speaker recognises the layer's lines, as a rule by their prefix.
	// Entries are matched against the rest of the line, or from a group named
	// body on. One that is anchored with ^ needs no plain text.
	speaker pattern
	// complaint tells the errors among the lines that no entry knows. Without
	// one, the priority and the words decide.
	complaint pattern
	// prefix completes the examples that lack one.
	prefix string

	entries []entry
}

// A kind says how a layer's messages relate to those of others.
type kind int

const (
	tool       kind = iota // stands alone
	job                    // fails together with the job's other layers, on many hosts
	cardDriver             // names a card by its PCI address
	cardUser               // in the kernel, above the cards: it fails when one is reset
	platform               // names PCI devices of any sort
)

// A role is the part that a message plays in an incident.
type role int

const (
	sequel    role = iota // joins the subject's open incident, or else opens one
	trigger               // opens an incident, unless a reset is under way
	finale                // a sequel that closes its incident
	aftermath             // folds under the job's latest error, and stands only if there is none
	detail                // a further line of the layer's last message; it needs no prefix
	harmless              // stands alone, as a note
	restart               // the driver begins anew on the device
	aside                 // at most evidence
)

// An entry is one message in the catalogue, or a family of them.
type entry struct {
	pattern pattern
	source  string // the file that prints it, in the layer's project
	example string // its last line must match this entry before any other
	role    role
	// unmistakable is true if the words are enough, without the layer's prefix.
	unmistakable bool

	// All of these are optional.
	outcome    *finding.Kind // how the incident ends if nothing worse follows
	title, why string        // in place of the outcome's
	decode     func(match) string
	causes     func(match) []finding.Cause
	decisive   bool // its causes outrank those of the incident's first error
	learn      func(match, *evidence)
	// judge picks another outcome by the numbers or the evidence, or nil to pass the message over.
	judge func(match) *finding.Kind
	// survivable is true of aftermath that a job goes on from, and that so explains no later failure.
	survivable bool
	// floodsAt is how many repeats in close succession make a note a warning.
	floodsAt int
	// onlyOfAdapters passes the message over if its device turns out to be another.
	onlyOfAdapters bool
}

// A pattern is a regular expression, each alternative of which holds some plain
// text outside any group. It is compiled only when a line has that text.
//
// A group named subject gives the finding's subject, one named device its PCI
// address, and one named in capitals fills that placeholder in its commands.
// Messages that differ in nothing but numbers are repeats, unless an unnamed
// group captures the difference.
type pattern string

const (
	pciAddress  = `[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]`
	hexNumber   = `0x([0-9a-fA-F]{1,8})\b`
	errnoNumber = `-(\d{1,4})\b`
)

// A match is a message that an entry has recognised.
type match struct {
	body   string // what follows the layer's prefix
	groups []string
	row    int // of a detail: how many lines after its message it came
	evidence
	probeFailed bool // known only to causes, which are asked for at the end
}

// hex and decimal read a group whose pattern allows only a short number.
func (m match) hex(group int) int     { return m.number(group, 16) }
func (m match) decimal(group int) int { return m.number(group, 10) }

func (m match) number(group, base int) int {
	n, _ := strconv.ParseInt(m.groups[group], base, 64)
	return int(n)
}

func says(text string) func(match) string { return func(match) string { return text } }

func because(causes ...finding.Cause) func(match) []finding.Cause {
	return func(match) []finding.Cause { return causes }
}
