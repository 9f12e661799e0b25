package hw

import (
	"cmp"
	"regexp"
	"strings"
	"testing"
)

func FuzzParsePCIAddress(f *testing.F) {
	for _, s := range []string{
		"03:00.0", "0000:3B:1f.7", "10000:01:00.0", "", "000:03:00.0", "123456789:03:00.0", "03:20.0", "03:00.8",
		"0g00:03:00.0", "0000:0g:00.0", "0000:03:0g.0", "0000:03.00:0", "0000:03:00.0\n", "mlx5_10",
	} {
		f.Add(s)
	}
	valid := regexp.MustCompile(`^([0-9a-f]{4,8}:)?[0-9a-f]{2}:[01][0-9a-f]\.[0-7]$`)
	f.Fuzz(func(t *testing.T, s string) {
		var want PCIAddress
		if match := valid.FindStringSubmatch(strings.ToLower(s)); match != nil {
			want = PCIAddress(cmp.Or(match[1], "0000:") + strings.TrimPrefix(match[0], match[1]))
		}
		if got, err := ParsePCIAddress(s); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q and %v, want %q", s, got, err, want)
		}
	})
}
