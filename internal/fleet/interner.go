package fleet

import (
	"crypto/sha256"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/segmentio/encoding/json"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// A Interner holds one copy of each value that hosts have in common, so that
// memory grows with a fleet's variety, and equal values are equal pointers.
type Interner struct {
	values sync.Map // by key
	bytes  atomic.Int64
}

type key struct {
	kind reflect.Type
	sum  [sha256.Size]byte
}

// keep compares values by their JSON, so they must export all that sets them apart.
func keep[T any](k *Interner, value T) *T {
	encoded, _ := json.Marshal(&value) // it was decoded from JSON
	kept, known := k.values.LoadOrStore(key{reflect.TypeFor[T](), sha256.Sum256(encoded)}, &value)
	if !known {
		k.bytes.Add(int64(len(encoded)))
	}
	return kept.(*T)
}

// Size returns the total length of the distinct values as JSON.
func (k *Interner) Size() int { return int(k.bytes.Load()) }

// A fault is a finding that one host has, on all the subjects that show it alike.
type fault struct {
	words    *finding.Finding // without subject and evidence
	evidence *evidence
}

type evidence struct{ Subjects, Seen []string }

// A topic is what makes findings equal, whichever port they are on and whatever they counted.
type topic struct {
	id       finding.ID
	severity finding.Severity
	affects  finding.Reach
	title    string
}

func topicOf(f *finding.Finding) topic { return topic{f.ID, f.Severity, f.Affects, f.Title} }

// faults joins the neighbours that differ only in their subjects, and in the commands that name them.
func (k *Interner) faults(findings []finding.Finding) (faults []fault) {
	for len(findings) > 0 {
		first := findings[0]
		shown := evidence{Seen: first.Seen}
		alike := func(f *finding.Finding) bool {
			return topicOf(f) == topicOf(&first) && slices.Equal(f.Seen, first.Seen) && (f.Subject.Name == "") == (first.Subject.Name == "")
		}
		for len(findings) > 0 && alike(&findings[0]) {
			if subject := findings[0].Subject.Name; subject != "" {
				shown.Subjects = append(shown.Subjects, subject)
			}
			findings = findings[1:]
		}
		first.Subject, first.Seen = finding.Subject{}, nil
		faults = append(faults, fault{keep(k, first), keep(k, shown)})
	}
	return faults
}

// findings undoes [keeper.faults].
func (f fault) findings() (findings []finding.Finding) {
	found := *f.words
	found.Seen = f.evidence.Seen
	if f.evidence.Subjects == nil {
		return []finding.Finding{found}
	}
	for _, name := range f.evidence.Subjects {
		found.Subject = finding.Named(name)
		findings = append(findings, found)
	}
	return findings
}

func (k *Interner) gaps(open []finding.NotChecked) (kept []*finding.NotChecked) {
	for _, gap := range open {
		kept = append(kept, keep(k, gap))
	}
	return kept
}
