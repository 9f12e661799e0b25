package finding

import (
	"slices"
	"testing"
)

var gone = Register(Kind{ID: "port-gone"})

func TestParseDrainReason(t *testing.T) {
	for reason, want := range map[string][]Drain{
		"ibdoctor: port-gone on a:1, b:2: it is gone [root@2026-01-02T03:04:05]":   {{gone.ID, "a:1", ""}, {gone.ID, "b:2", ""}},
		"ibdoctor: port-gone: it is gone; also port-gone on this host":             {{gone.ID, "", ""}, {gone.ID, "", ""}},
		"port-gone on a:1 and 7 more: it is gone; also port-gone":                  {{gone.ID, "", ""}, {gone.ID, "a:1", ""}},
		"port-gone on a:1, mlx...":                                                 {{gone.ID, "a:1", ""}, {gone.ID, "", ""}},
		"port-gone on a:1: gone; PCI a at 0000:3b:00.0 [root@2026-01-02T03:04:05]": {{gone.ID, "a:1", "0000:3b:00.0"}},
		"replacing a DIMM; also port-gone on a:1":                                  nil,
		"port-gone on a:1: gone; also port-gone on b, c:1; PCI a at 0000:3b:00.0, b at 0000:5e:00.1, c at 0000:8... [root@2026-01-02T03:04:05]": {
			{gone.ID, "a:1", "0000:3b:00.0"}, {gone.ID, "b", "0000:5e:00.1"}, {gone.ID, "c:1", ""},
		},
		"": nil,
	} {
		if got := ParseDrainReason(reason); !slices.Equal(got, want) {
			t.Errorf("%q: got %+v", reason, got)
		}
	}
}

func FuzzParseDrainReason(f *testing.F) {
	f.Add("NHC: ibdoctor: port-gone on a:1, b:2 and 3 more: gone; also port-gone on this host; PCI a at 0000:3b:00.0")
	f.Fuzz(func(t *testing.T, reason string) {
		for _, drain := range ParseDrainReason(reason) {
			if _, registered := Lookup(drain.ID); !registered {
				t.Errorf("%q is no finding", drain.ID)
			}
		}
	})
}
