package paste_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestAGarbledHeadingHidesNoPort(t *testing.T) {
	const (
		heading = "Infiniband device 'mlx5_0' port 1 status:"
		fields  = "\n\tdefault gid:\t fe80:0000:0000:0000:0c42:a103:0017:2b40\n\tstate:\t\t 1: DOWN\n"
	)
	sound := strings.Replace(heading, "_0", "_1", 1) + fields
	for text, want := range map[string]string{
		"junk" + heading + " junk" + fields + sound: "mlx5_0 mlx5_1",
		"Infiniband dejunk" + fields + sound:        "mlx5_1 unnamed0",
		sound + "Infiniband dejunk" + fields:        "mlx5_1 unnamed1",
	} {
		if got := strings.Join(slices.Sorted(maps.Keys(read(t, text).Devices)), " "); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}
