package fleet

import (
	"testing"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

func TestSameFaultAsNamesRegisteredFindings(t *testing.T) {
	for outlier, ids := range sameFaultAs {
		for _, id := range ids {
			if _, registered := finding.Lookup(id); !registered {
				t.Errorf("%s lists %s, which is not a registered finding", outlier, id)
			}
		}
	}
}
