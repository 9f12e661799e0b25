package fleet

import (
	"testing"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

func TestRestatedFindingsExist(t *testing.T) {
	for odd, ids := range restated {
		for _, id := range ids {
			if _, registered := finding.Lookup(id); !registered {
				t.Errorf("%s restates %s, which is no finding", odd, id)
			}
		}
	}
}
