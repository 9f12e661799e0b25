package health

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/internal/host"
)

func kind(t *testing.T, name string) string {
	t.Helper()
	description, err := os.ReadFile("testdata/kinds/" + name + ".host")
	if err != nil {
		t.Fatal(err)
	}
	return string(description)
}

func TestNoKindOfDeviceRaisesAnAlarm(t *testing.T) {
	roles := map[string][]host.Role{
		"subfunction":      {host.DataRole, host.DataRole, host.VFRole},
		"bond":             {host.DataRole, host.VFRole, host.DataRole},
		"nvswitch":         {host.NVSwitchRole, host.NVSwitchRole, host.DataRole},
		"nvswitch-by-psid": {host.NVSwitchRole},
		"planarized":       {host.DataRole, host.SMIRole},
	}
	files, _ := filepath.Glob("testdata/kinds/*.host")
	if len(files) == 0 {
		t.Fatal("no fixtures")
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".host")
		facts := gathered(t, kind(t, name))
		adapters := facts.Adapters()
		unjudged := map[string]string{"nvswitch-by-psid": "?", "iwarp": "?"} // neither shows an adapter for the fabric
		unjudged["container"] = "device-node-missing@mlx5_0"
		if got := alarmsOf(diagnose(facts)); got != unjudged[name] || len(adapters) == 0 {
			t.Errorf("%s: %d adapters, and %q", name, len(adapters), got)
		}
		for i, a := range adapters {
			want := host.DataRole
			if roles[name] != nil {
				want = roles[name][i]
			}
			_, countersRead := facts.Counters[host.PortName(a.Device.Name, 1)]
			if a.Role != want || countersRead != (want == host.DataRole && len(a.Ports) > 0) {
				t.Errorf("%s: %s has the role %q, want %q; counters read: %v", name, a.Name(), a.Role, want, countersRead)
			}
		}
	}
}

func TestUnusedVFsAddOnlyANoteForEachState(t *testing.T) {
	var many strings.Builder
	for i := range 128 {
		address := fmt.Sprintf("0000:3c:%02x.%d", i/8, i%8)
		fmt.Fprintf(&many, "[sys/bus/pci/devices/%s]\nvendor = 0x15b3\nclass = 0x020700\n%s", address, asVF)
		fmt.Fprintf(&many, "[sys/class/infiniband/mlx5_%d]\ndevice -> ../../../bus/pci/devices/%s\n", i+2, address)
		fmt.Fprintf(&many, "ports/1/state = %d: SOME\nports/1/link_layer = InfiniBand\n", 1+i%4)
	}
	with, without := gathered(t, healthy+many.String()), gathered(t, healthy)
	got, want := diagnose(with), diagnose(without)
	if len(with.Adapters()) != 130 || got.Status != want.Status || len(got.Findings) != len(want.Findings)+2 || got.NotChecked[0].ID != checkVFs {
		t.Errorf("%d adapters:\n%v\n%v", len(with.Adapters()), got, want)
	}
}
