package fanout

import (
	"strings"
	"testing"
)

// FuzzSrunOutput checks that the result does not depend on where the pipe splits the output.
func FuzzSrunOutput(f *testing.F) {
	f.Add("0: "+nodeMark+"n1\n1: "+nodeMark+"n2\n0: {}\n1: {", "1: killed\nsrun: error: n[2-3]: tasks 1-2: Killed\n", uint(9))
	f.Fuzz(func(t *testing.T, stdout, stderr string, cut uint) {
		relabel := func(pieces ...string) string {
			var output strings.Builder
			s := newStep(&output)
			for _, piece := range pieces {
				if _, err := s.Write([]byte(piece)); err != nil {
					t.Fatal(err)
				}
			}
			s.finish([]byte(stderr))
			return output.String()
		}
		cut %= uint(len(stdout) + 1)
		if whole, split := relabel(stdout), relabel(stdout[:cut], stdout[cut:]); whole != split {
			t.Errorf("whole: %q; split at %d: %q", whole, cut, split)
		}
	})
}

// FuzzSinfo checks that a node gets only a partition that is up.
func FuzzSinfo(f *testing.F) {
	f.Add("n1|debug|down|idle|OFF|none\nn1|batch*|up|drained|CANCEL|a | in the reason\nn2|debug|down|idle|OFF|none\n")
	f.Fuzz(func(t *testing.T, table string) {
		for name, n := range parseSinfo(table) {
			row := name + "|" + n.partition
			if n.partition != "" && !strings.Contains(table, row+"|up|") && !strings.Contains(table, row+"*|up|") {
				t.Errorf("%q got the partition %q", name, n.partition)
			}
		}
	})
}
