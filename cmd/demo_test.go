package cmd

import (
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/fixtures"
)

func TestEveryExampleOfTheDemosGivesAVerdict(t *testing.T) {
	t.Chdir(t.TempDir()) // one writes a map
	for example := range strings.SplitSeq(listDemoExamples(fixtures.Hosts()), "\n") {
		out := printed(t, strings.Fields(example)[1:]...)
		if out == "" || strings.Contains(out, "\nunknown: ") {
			t.Errorf("%s printed:\n%s", example, out)
		}
	}
}
