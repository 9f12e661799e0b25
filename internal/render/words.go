package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// NoAdapter is the note that explains why a host has no verdict.
const NoAdapter finding.ID = "no-adapter"

// Alarms come worst first, and among the critical the host's own lead.
func Alarms(r *report.Envelope) []finding.Finding {
	var own, others []finding.Finding
	for _, f := range r.Findings {
		if f.Drains() {
			own = append(own, f)
		} else if f.Alarms() {
			others = append(others, f)
		}
	}
	return append(own, others...)
}

func NamesOf(subjects []finding.Subject) []string {
	names := make([]string, len(subjects))
	for i, subject := range subjects {
		names[i] = subject.Name
	}
	return names
}

// Distinct lists the items' names in their order, without repeats or empty ones.
func Distinct[T any](items []T, name func(T) string) []string {
	var names []string
	for _, item := range items {
		if n := name(item); n != "" && !slices.Contains(names, n) {
			names = append(names, n)
		}
	}
	return names
}

func Enumerate(names []string) string {
	const most = 4
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
}

func WordMention(m report.Mention) string {
	if m.Subject != "" {
		m.Title = m.Subject + ": " + m.Title
	}
	return m.Title + " (" + string(m.ID) + ")"
}

// RateCensus gives the commonest rate first, as in "1290 at 4X HDR, 6 at 4X EDR".
func RateCensus(r *report.Fabric) string {
	counts := map[ib.Rate]int{}
	for i := range r.Links {
		if rate, known := r.Links[i].Rate(); known {
			counts[rate]++
		}
	}
	rates := slices.SortedFunc(maps.Keys(counts), func(a, b ib.Rate) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(b.DataGbps(), a.DataGbps()), cmp.Compare(a.Name(), b.Name()))
	})
	return words.Names(rates, 12, func(rate ib.Rate) string { return fmt.Sprintf("%d at %s", counts[rate], rate.Name()) })
}

func WhereAndWhen(s *subnet.Sweep) string {
	return fmt.Sprintf("from %s on %s", s.Port, s.Time.Format("2006-01-02 at 15:04 MST"))
}
