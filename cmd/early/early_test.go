package early

import (
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/internal/sys/spawn"
)

func TestOnlyStatusAndPlainDropInsGetAChildAhead(t *testing.T) {
	for line, want := range map[string]spawn.Kind{
		"/usr/bin/ibdoctor":             spawn.Gather,
		"ibdoctor status mlx5_0 --json": spawn.Gather,
		"ibdoctor ibstat mlx5_0 1":      spawn.DropIn,
		"/usr/local/bin/ibstatus":       spawn.DropIn,
		"ibstat -l":                     "",
		"ibdoctor explain status":       "",
		"ibdoctor --version":            "",
		"":                              "",
	} {
		if kind, needed := childFor(strings.Fields(line)); needed != (want != "") || needed && kind != want {
			t.Errorf("%q: got %q, %v; want %q", line, kind, needed, want)
		}
	}
}
