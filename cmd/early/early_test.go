package early

import (
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/internal/dropin"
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

func TestEveryDropInIsListed(t *testing.T) {
	for _, tool := range dropin.Tools() {
		if kind, needed := childFor([]string{tool.Name}); kind != spawn.DropIn || !needed {
			t.Errorf("%s: got %q, %v", tool.Name, kind, needed)
		}
	}
}
