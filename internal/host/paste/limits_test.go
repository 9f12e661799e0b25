package paste_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/paste"
	"github.com/ibdoctor/ibdoctor/internal/input"
)

func TestPortWithGarbledHeadingIsKept(t *testing.T) {
	const (
		heading = "Infiniband device 'mlx5_0' port 1 status:"
		fields  = "\n\tdefault gid:\t fe80:0000:0000:0000:0c42:a103:0017:2b40\n\tstate:\t\t 1: DOWN\n"
	)
	intact := strings.Replace(heading, "_0", "_1", 1) + fields
	for text, want := range map[string]string{
		"junk" + heading + " junk" + fields + intact: "mlx5_0 mlx5_1",
		"Infiniband dejunk" + fields + intact:        "mlx5_1 unnamed0",
		intact + "Infiniband dejunk" + fields:        "mlx5_1 unnamed1",
	} {
		if got := strings.Join(slices.Sorted(maps.Keys(read(t, text).Devices)), " "); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestTheLimitOfHostsIsExact(t *testing.T) {
	var text strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&text, "n%d: CA 'mlx5_0'\n", i)
	}
	if hosts, err := paste.Hosts([]byte(text.String()), nil); len(hosts) != 10_000 {
		t.Errorf("got %d hosts, %v", len(hosts), err)
	}
	if _, err := paste.Hosts([]byte(text.String()+"x1: CA 'mlx5_0'\n"), nil); !errors.Is(err, input.ErrOverLimit) {
		t.Errorf("one more gave %v", err)
	}
}

func TestTextOverALimitIsRefused(t *testing.T) {
	var devices strings.Builder
	for i := range host.MaxAdapters + 1 {
		fmt.Fprintf(&devices, "CA 'mlx5_%d'\n", i)
	}
	for want, text := range map[string]string{
		"over 4096 adapters":    devices.String(),
		"limit of 500000 lines": "CA 'mlx5_0'" + strings.Repeat("\n", 500_001),
	} {
		if _, err := paste.Read([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
