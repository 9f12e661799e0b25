// Package policy holds a site's settings: what its hosts should have, when
// errors are a fault, and what to ignore. Flags and the
// configuration file are two ways to write the same settings.
package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// A Policy is the settings of one run.
type Policy struct {
	Ports     int          // the minimum number that must have a link
	LinkLayer ib.LinkLayer // of the ports that expectations apply to; empty to infer it from the host
	Rates     []Scoped[float64]
	PSIDs     []Scoped[firmware.PSID]
	Firmware  []Scoped[firmware.Version]
	PKeys     []Scoped[ib.PKey]
	GPUDirect Toggle

	Warn, Critical Limits
	Ignored        []Scoped[finding.ID]
	Required       []finding.Check
	ExpectDown     HostSet
	ranges         map[Where]HostSet // of those in Ignored
	expanded       int               // how many names all ranges have

	KeepEvents time.Duration
	BootGrace  time.Duration
	Deadline   time.Duration // zero for the command's default
	State      string        // a directory; empty for the default
	NoHistory  bool

	MKey    mad.MKey
	Queries Queries

	AdaptiveRouting Toggle
}

// A Toggle is a setting that is on or off. It is empty if the site has not said which.
type Toggle string

// The values.
const (
	On  Toggle = "on"
	Off Toggle = "off"
)

// Queries says which MADs status and check send.
type Queries string

// The values of subnet-queries.
const (
	AllQueries Queries = "all"
	SAQueries  Queries = "sa" // no SMPs, which an M_Key could block
	NoQueries  Queries = "none"
)

// Default is the policy when nothing is configured.
func Default() Policy {
	return Policy{
		Warn: defaultWarn(), Critical: defaultCritical(), KeepEvents: 24 * time.Hour, BootGrace: 2 * time.Minute, Queries: AllQueries,
	}
}

// KeepRises is how long a counter's growth can affect a verdict.
func (p Policy) KeepRises() time.Duration {
	longest := p.KeepEvents
	for _, limits := range []Limits{p.Warn, p.Critical} {
		for _, limit := range limits {
			longest = max(longest, limit.Per)
		}
	}
	return longest
}

// Watches reports whether a counter's growth can raise an alarm.
func (p Policy) Watches(counter string) bool {
	_, warns := p.Warn[counter]
	_, fails := p.Critical[counter]
	return warns || fails
}

// Ignores reports whether the site ignores a kind of finding everywhere, or on this subject.
func (p Policy) Ignores(id finding.ID, subject finding.Subject) bool {
	applies := func(rule Scoped[finding.ID]) bool { return rule.Value == id && p.Covers(rule.Where, subject) }
	return subject.Host != "" && p.ExpectDown.Has(subject.Host) || slices.ContainsFunc(p.Ignored, applies)
}

// Covers reports whether the place of one of the ignored findings includes a subject.
func (p Policy) Covers(where Where, subject finding.Subject) bool {
	_, port, _ := where.cutPort()
	return where == "" || where.Names(subject) || p.ranges[where].names(subject, port)
}

// A Scoped value is written VALUE, or VALUE@WHERE if it applies only to the
// device, the port or the PSID that WHERE names.
type Scoped[T any] struct {
	Value T
	Where Where
}

func (s Scoped[T]) String() string { return strings.TrimSuffix(fmt.Sprint(s.Value, "@", s.Where), "@") }

// For returns the values that name a subject, or if none does, those that apply everywhere.
func For[T any](values []Scoped[T], subject finding.Subject) []T {
	var named, general []T
	for _, v := range values {
		if v.Where == "" {
			general = append(general, v.Value)
		} else if v.Where.Names(subject) {
			named = append(named, v.Value)
		}
	}
	if named != nil {
		return named
	}
	return general
}

// A Where is what follows the @ of a setting: a subject's name or alias, with or without :PORT.
// One file serves different hosts, so it need not match anything on this one.
type Where string

func (w Where) cutPort() (name string, port uint8, hasPort bool) {
	at := strings.LastIndexAny(string(w), ":/")
	number, err := strconv.ParseUint(string(w[at+1:]), 10, 8)
	if at <= 0 || err != nil {
		return string(w), 0, false
	}
	return string(w[:at]), uint8(number), true
}

// Names reports whether w names the subject, or the device that it belongs to.
func (w Where) Names(subject finding.Subject) bool {
	whole := string(w)
	if whole == subject.Name || hasAlias(subject, whole, 0) {
		return true
	}
	name, port, hasPort := w.cutPort()
	return hasPort && hasAlias(subject, name, port)
}

func hasAlias(subject finding.Subject, name string, port uint8) bool {
	if address, err := hw.ParsePCIAddress(name); err == nil {
		name = string(address)
	} else if guid, err := ib.ParseGUID(name); err == nil {
		name = guid.String()
	}
	return slices.ContainsFunc(subject.Aliases, func(alias finding.Alias) bool {
		return strings.EqualFold(alias.Name, name) && (port == 0 || alias.Port == 0 || alias.Port == port)
	})
}
