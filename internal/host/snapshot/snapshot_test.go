package snapshot_test

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/health"
	"github.com/ibdoctor/ibdoctor/internal/host/snapshot"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

func withSecrets() *host.Facts {
	const guid ib.GUID = 0x0c42a10300172b40
	facts := host.NewFacts()
	facts.Name, facts.Identity = "tiger12.hpc.example.org", host.Identity{Host: "tiger12", BootID: "d4e5f0"}
	facts.VPDs["0000:3b:00.0"] = fact.Known(hw.VPD{PartNumber: "MCX653105A-HDAT", Serial: "MT2011X12345"})
	facts.Devices["ibx0c42a10300172b40"] = host.Device{
		Device: hw.Device{Name: "ibx0c42a10300172b40", Description: fact.Known("tiger12 mlx5_0"), NodeGUID: fact.Known(guid)},
		Ports: fact.Known([]hw.Port{{
			Number: 1, GUID: fact.Known(guid), Interface: fact.Known(hw.Interface{Name: "enx0c42a1172b40"}),
		}}),
	}
	facts.Counters["ibx0c42a10300172b40:1"] = fact.Known(hw.Counters{"port_xmit_data": fact.Known[uint64](1234567890123456)})
	facts.SubnetInfo["ibx0c42a10300172b40:1"] = host.SubnetInfo{
		Probe:     fact.Known(subnet.SMProbe{Description: fact.Known("admin1 HCA-1"), Info: fact.Known(subnet.SMInfo{GUID: 0xb8599f0300d4e5f0})}),
		Neighbour: fact.Known(subnet.Neighbour{GUID: 0xb8599f0300d4e5f0, Description: fact.Known("MF0;rack7-leaf:MQM8700/U1")}),
		Discovery: fact.Known(subnet.SMDiscovery{SMs: []subnet.SM{
			{SMProbe: subnet.SMProbe{Description: fact.Known("admin1 HCA-2")}, GUID: 0xb8599f0300d4e5f0, ListedName: fact.Known("rack7 standby")},
		}}),
	}
	facts.Log = fact.Known(logs.Log{Source: "tiger12-dmesg.txt", Records: []logs.Record{
		{Host: "tiger12", Text: "ib0: tiger12.hpc.example.org, TIGER12, admin1.hpc.example.org and 10.20.30.40@o2ib: MT2011X12345"},
		{Text: "ib0: 0xc42a10300172b40 0c42:a103:0017:2b40 fe80:0000:0000:0000:0c42:a103:0017:2b40 fe80::c42:a103:17:2b40 0c:42:a1:17:2b:40"},
		{Text: "mlx5_core 0000:3b:00.0: firmware version: 20.39.1002, assert_var[0] 0xffffffff"},
	}})
	return facts
}

func encode(tb testing.TB, facts *host.Facts, redact bool) string {
	tb.Helper()
	content, err := snapshot.Encode(facts, redact)
	if err != nil {
		tb.Fatal(err)
	}
	return string(content)
}

func TestPastedSnapshotDecodesUnchanged(t *testing.T) {
	content := encode(t, withSecrets(), false)
	sortedKeys := strings.Replace(strings.TrimSuffix(content, "}\n"), `"ibdoctor_snapshot": 1,`, "", 1) + `, "ibdoctor_snapshot": 1}`
	for _, text := range []string{content, sortedKeys, strings.ReplaceAll(content, "\n", "\r\n"), "$ cat ${HOST}.json\n" + content + "$ "} {
		if back, err := snapshot.Decode([]byte(text)); err != nil || !reflect.DeepEqual(back, withSecrets()) {
			t.Errorf("got %+v, %v", back, err)
		}
	}
}

func TestRedaction(t *testing.T) {
	facts := withSecrets()
	content := encode(t, facts, true)
	for _, secret := range []string{"tiger", "example", "admin1", "rack7", "x12345", "a103", "2b:40", "2b40", "d4e5f0", "10.20.30"} {
		if strings.Contains(strings.ToLower(content), secret) {
			t.Errorf("%q is still there:\n%s", secret, content)
		}
	}
	for _, evidence := range []string{"MCX653105A-HDAT", "0000:3b:00.0", "20.39.1002", "0xffffffff", "1234567890123456"} {
		if !strings.Contains(content, evidence) {
			t.Errorf("%q was lost", evidence)
		}
	}

	back, err := snapshot.Decode([]byte(content))
	if err != nil {
		t.Fatal(err)
	}
	a := back.Adapters()[0]
	probe, _ := a.Ports[0].Subnet.Probe.Get()
	neighbour, _ := a.Ports[0].Subnet.Neighbour.Get()
	own := a.Device.NodeGUID.Or(0)
	if !fact.Is(a.Ports[0].GUID, own) || probe.Info.Or(subnet.SMInfo{}).GUID != neighbour.GUID || neighbour.GUID == own ||
		!fact.Is(a.Device.Description, back.Name+" mlx5_0") || !strings.Contains(back.Log.Or(logs.Log{}).Records[1].Text, own.String()) {
		t.Errorf("equal secrets must get equal pseudonyms, and others not:\n%s", content)
	}
	if !reflect.DeepEqual(facts, withSecrets()) {
		t.Error("the caller's facts were changed")
	}
}

func TestBadSnapshotsAreRefused(t *testing.T) {
	content := encode(t, withSecrets(), false)
	for want, text := range map[string]string{
		"cut off":         content[:len(content)/2],
		"use a newer one": strings.Replace(content, `snapshot": 1`, `snapshot": 2`, 1),
		"PCI address":     strings.Replace(content, `"0000:3b:00.0"`, `"; reboot"`, 1),
		"over the limit":  `{"ibdoctor_snapshot": 1, "facts": {"log": {"value": {"records": [` + strings.Repeat("{},", 1<<20),
	} {
		if _, err := snapshot.Decode([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

// Users keep snapshots. This one, taken after a real OpenSM was stopped, must open in every release.
func TestFormat1StaysReadable(t *testing.T) {
	content, err := os.ReadFile("testdata/format1.json")
	if err != nil {
		t.Fatal(err)
	}
	facts, err := snapshot.Decode(content)
	if err != nil {
		t.Fatal(err)
	}
	if again := encode(t, facts, false); again != strings.Replace(string(content), " \"redacted\": true,\n", "", 1) {
		t.Errorf("something was lost:\n%s", again)
	}
	findings := verdict.Decide(health.HostQuestion, health.Diagnose(health.Site{}, facts, facts.Adapters()), policy.Policy{}).Findings
	if len(findings) < 3 || findings[0].ID != "sm-dead" || findings[1].ID != "pcie-degraded" || findings[2].ID != "link-degraded" {
		t.Errorf("got %+v", findings)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(encode(f, withSecrets(), false))
	if content, err := os.ReadFile("testdata/format1.json"); err == nil {
		f.Add(string(content))
	}
	f.Fuzz(func(t *testing.T, text string) {
		facts, err := snapshot.Decode([]byte(text))
		if err != nil {
			return
		}
		adapters := facts.Adapters()
		health.Diagnose(health.Site{}, facts, adapters)
		report.NewPCI(report.Envelope{}, facts, adapters)
		if _, err := snapshot.Decode([]byte(encode(t, facts, true))); err != nil {
			t.Errorf("redacting it broke it: %v", err)
		}
	})
}
