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
		"titles of their own": {func(host, i int) (int, int) { return host*each + i, 0 }, ErrTooVaried},
		"pairs of their own":  {func(host, i int) (int, int) { return i, host }, ErrTooVaried},
	} {
		var kept Interner
		kept.bytes.Store(mostKept - 5<<20)
		var members []Member
		for host := range hosts {
			var findings []finding.Finding
			for i := range each {
				title, seen := c.variant(host, i)
				findings = append(findings, finding.Finding{Title: strconv.Itoa(title), Seen: []string{strconv.Itoa(seen)}})
			}
			members = append(members, Member{Responses: []*Response{{hostResult: hostResult{faults: kept.faults(findings)}}}})
		}
		if err := checkFolding(members, &kept); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestFindingsAreCounted(t *testing.T) {
	m := Member{Responses: []*Response{{hostResult: hostResult{open: slices.Repeat([]*finding.NotChecked{&sameCard}, mostFindings/2+1)}}}}
	if err := checkFolding([]Member{m, m}, new(Interner)); !errors.Is(err, errTooManyFindings) {
		t.Errorf("got %v", err)
	}
}
