// Package explain turns log messages into findings. A catalogue says what each
// message means, and an [Analysis] gathers the messages into incidents.
package explain

import (
	"slices"
	"strconv"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/lazy"
)

// A role is the part that a message plays in an incident.
type role int

const (
	sequel   role = iota // joins the device's open incident, or else opens one
	trigger              // opens an incident, unless a reset is under way
	finale               // a sequel that closes its incident
	harmless             // stands alone, as a note
	restart              // the driver begins anew on the device
	aside                // at most evidence
)

// An entry is one message in the catalogue. Its example must match it before
// any other entry.
type entry struct {
	driver  string // a prefix of the driver's name; empty for any
	pattern lazy.Regexp
	example string
	role    role

	// All of these are optional.
	outcome *finding.Finding // how the incident ends if nothing worse follows
	decode  func(match) string
	causes  func(match) []finding.Cause
	learn   func(match, *evidence)
}

// The first entry that matches wins, so the special comes before the general.
var catalogue = slices.Concat(mlx4Commands, mlx4Startup, mlx4Events, mlx5Startup, mlx5Health, anyDriver)

// evidence is what the rest of the log, or the host, says about a device.
type evidence struct {
	possibleCPUs fact.Of[int]
	driverYear   fact.Of[int] // from the banner of mlx4_core
	virtual      bool
	running      bool // the probe was too long ago to be failing now
	resetting    bool
}

// A match is a message that an entry has recognised.
type match struct {
	groups []string
	evidence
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
