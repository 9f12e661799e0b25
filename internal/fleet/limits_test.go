package fleet

import (
	"errors"
	"slices"
	"strconv"
	"testing"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

func TestFoldingIsBounded(t *testing.T) {
	const hosts, each = 100, 100
	for name, c := range map[string]struct {
		variant func(host, i int) (title, seen int)
		want    error
	}{
		"shared":              {func(_, i int) (int, int) { return i, i }, nil},
		"titles of their own": {func(host, i int) (int, int) { return host*each + i, 0 }, errTooVaried},
		"pairs of their own":  {func(host, i int) (int, int) { return i, host }, errTooVaried},
	} {
		var kept keeper
		kept.bytes.Store(mostKept - 5<<20)
		var members []member
		for host := range hosts {
			var findings []finding.Finding
			for i := range each {
				title, seen := c.variant(host, i)
				findings = append(findings, finding.Finding{Title: strconv.Itoa(title), Seen: []string{strconv.Itoa(seen)}})
			}
			members = append(members, member{answers: []*answer{{hostResult: hostResult{faults: kept.faults(findings)}}}})
		}
		if err := checkFolding(members, &kept); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestFindingsAreCounted(t *testing.T) {
	m := member{answers: []*answer{{hostResult: hostResult{open: slices.Repeat([]*finding.NotChecked{&sameCard}, mostFindings/2+1)}}}}
	if err := checkFolding([]member{m, m}, new(keeper)); !errors.Is(err, errTooManyFindings) {
		t.Errorf("got %v", err)
	}
}
