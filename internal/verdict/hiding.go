package verdict

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/policy"
)

// An alarmIndex groups alarms by their owner, so that hiding takes linear time on a large fabric.
type alarmIndex map[owner][]alarm

// An owner is the adapter, the node or the other thing that a subject belongs to. The zero owner is the whole.
type owner struct {
	name string
	node ib.GUID
}

type alarm struct {
	*finding.Finding
	ignored bool
}

func ownersOf(f finding.Finding) (owners []owner) {
	for _, place := range f.At {
		owners = append(owners, owner{node: place.GUID})
	}
	switch {
	case owners != nil:
		return slices.Compact(owners)
	case f.Subject.OnHost():
		return []owner{{name: f.Subject.Adapter}}
	}
	return []owner{{name: f.Subject.Name}}
}

func indexAlarms(findings []finding.Finding, site policy.Policy) alarmIndex {
	index := alarmIndex{}
	for i, f := range findings {
		if !f.Alarms() {
			continue
		}
		for _, o := range ownersOf(f) {
			index[o] = append(index[o], alarm{&findings[i], site.Ignores(f.ID, f.Subject)})
		}
	}
	return index
}

// hide reports whether a finding is a consequence of some alarm, or a less specific report of the same fault.
func (index alarmIndex) hide(f finding.Finding) bool {
	if len(index) == 0 {
		return false
	}
	kind := f.Kind()
	if len(kind.HiddenBy) == 0 && !f.Subject.OnHost() {
		return false
	}
	hides := func(a alarm) bool { return a.causes(f, kind) || a.restates(f, kind) }
	if f.Subject.IsZero() && len(f.At) == 0 { // the whole overlaps with everything
		for _, alarms := range index {
			if slices.ContainsFunc(alarms, hides) {
				return true
			}
		}
	}
	return slices.ContainsFunc(append(ownersOf(f), owner{}), func(o owner) bool { return slices.ContainsFunc(index[o], hides) })
}

// causes is false of an ignored alarm, or ignoring one fault would disable the checks of all later layers.
func (a alarm) causes(f finding.Finding, kind *finding.Kind) bool {
	if a.ignored || a.Severity != finding.Critical || !a.Subject.OnHost() || !a.Subject.Covers(f.Subject) {
		return false
	}
	layer := a.Kind().Layer
	return layer != 0 && layer < kind.Layer
}

// restates is true even of an ignored alarm, or the fault would come back under another id.
func (a alarm) restates(f finding.Finding, kind *finding.Kind) bool {
	listed := slices.ContainsFunc(kind.HiddenBy, func(other *finding.Kind) bool { return other.ID == a.ID })
	if !listed || a.Severity.Rank() < f.Severity.Rank() {
		return false
	}
	if len(f.At) == 0 {
		return a.Subject.Overlaps(f.Subject)
	}
	return slices.ContainsFunc(f.At, func(ours finding.Place) bool {
		return slices.ContainsFunc(a.At, func(theirs finding.Place) bool {
			return ours.GUID == theirs.GUID && (ours.Port == theirs.Port || ours.Port == 0 || theirs.Port == 0)
		})
	})
}
