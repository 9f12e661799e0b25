package paste_test

import (
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/paste"
)

func transcript(tb testing.TB) string {
	tb.Helper()
	return contentOf(tb, "testdata/host.txt")
}

func read(t *testing.T, text string) *host.Facts {
	t.Helper()
	facts, err := paste.Read([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return facts
}

func TestMixedOutputBecomesOneHost(t *testing.T) {
	facts := read(t, transcript(t))
	adapters := facts.Adapters()
	if len(adapters) != 2 || len(adapters[1].Ports) != 2 {
		t.Fatalf("got %+v", adapters)
	}
	failed, hca := adapters[0], adapters[1]
	up, down, pcie := hca.Ports[0], hca.Ports[1], hca.Function.PCIe()
	config, _ := pcie.Config.Get()
	hop := facts.Hops(hca.Function)[0]
	chip, _ := failed.Chip()
	for what, ok := range map[string]bool{
		"the PSID":         fact.Is(hca.Device.BoardID, "MT_1090110018"),
		"the PCI function": hca.Function.Address == "0000:03:00.0",
		"port 1":           up.Active() && fact.Is(up.LID, 26) && fact.Is(up.Rate, ib.Rate{Gbps: 40, Lanes: 4, Speed: "FDR10"}),
		"port 2":           down.Down() && fact.Is(down.PhysicalState, ib.Polling) && fact.Is(down.GUID, 0x0002c90300a1b2c2),
		"the link":         fact.Is(pcie.Link, hw.PCIeLink{GTs: 8, Width: 4}) && hop.Degraded() && hop.Upper.Address == "0000:00:02.0",
		"the payload":      config.MaxPayload == 256 && config.PayloadCapable == 512 && config.MaxReadRequest == 4096,
		"AER":              slices.Equal(hop.Upper.PCIe().Errors.Or(hw.AER{}).Latched, []string{"MalfTLP"}),
		"the VPD":          hca.VPD.Or(hw.VPD{}).PartNumber == "MCX354A-QCBT" && fact.Is(hca.Function.NUMANode, 1),
		"the failed HCA":   failed.Unbound() && chip.Name == "ConnectX-5",
		"the log":          facts.Log.Known(),
	} {
		if !ok {
			t.Errorf("%s is wrong", what)
		}
	}
}

func TestPastedVariantsGiveTheSameFacts(t *testing.T) {
	clean := transcript(t)
	want := read(t, clean).Adapters()
	for name, text := range map[string]string{
		"CRLF":           strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM, no prompt": "\ufeff" + strings.TrimPrefix(clean, "[root@node7 ~]# ibstat\n"),
		"spaces":         strings.ReplaceAll(clean, "\t", "        "),
		"no indent":      regexp.MustCompile(`(?m)^\t+`).ReplaceAllString(clean, ""),
		"no tabs":        strings.ReplaceAll(clean, "\t", ""),
		"quoted":         "> " + strings.ReplaceAll(clean, "\n", "\n> "),
		"double-spaced":  strings.ReplaceAll(clean, "\n", "\n\n"),
		"smart quotes":   strings.ReplaceAll(clean, "'mlx4_0'", "‘mlx4_0’"),
		"from srun":      " 7: " + strings.ReplaceAll(clean, "\n", "\n 7: "),
		"from pdsh":      "node7: " + strings.ReplaceAll(clean, "\n", "\nnode7: "),
	} {
		if got := read(t, text).Adapters(); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestDriverIsAbsentOnlyInACompleteBlock(t *testing.T) {
	const (
		bridge = "00:02.0 PCI bridge: Intel Corporation\n\tControl: I/O+\n\tKernel driver in use: pcieport\n\n"
		card   = "03:00.0 Infiniband controller: Mellanox Technologies MT27800 Family [ConnectX-5]\n"
	)
	for text, want := range map[string]bool{
		card:                                  false,
		card + "\tControl: I/O-\n\n":          false, // this lspci names no drivers
		bridge + card + "\tControl: I/O-\n":   false, // truncated
		bridge + card + "\tControl: I/O-\n\n": true,
	} {
		if got := read(t, text).Adapters()[0].Unbound(); got != want {
			t.Errorf("got %v for:\n%s", got, text)
		}
	}
}

func TestAPortWithoutItsHeadingIsKept(t *testing.T) {
	const stuck, active = "Port 1:\nState: Initializing\n", "Port 1:\nState: Active\n"
	for _, text := range []string{stuck + "CA 'mlx5_1'\n" + active, "CA 'mlx5_0'\n" + stuck + "...\n" + active + "Port 1:\nof another tool\n"} {
		adapters := read(t, text).Adapters()
		if len(adapters) != 2 || adapters[0].Ports[0].Active() == adapters[1].Ports[0].Active() {
			t.Errorf("got %+v from:\n%s", adapters, text)
		}
	}
}

func TestChipsByTheirNames(t *testing.T) {
	for line, want := range map[string]string{
		"0207: 15b3:101b": "ConnectX-6",
		"Infiniband controller: Mellanox Technologies Device 1021":                                           "ConnectX-7",
		"Network controller: Mellanox Technologies MT27520 Family [ConnectX-3 Pro]":                          "ConnectX-3 Pro",
		"InfiniBand: Mellanox Technologies MT26428 [ConnectX VPI PCIe 2.0 5GT/s - IB QDR / 10GigE] (rev b0)": "ConnectX-1/2",
		"Ethernet controller: Mellanox Technologies MT43244 BlueField-3 integrated ConnectX-7 controller":    "BlueField-3",
		"Memory controller: Mellanox Technologies MT28908A0 Family [ConnectX-6 Flash Recovery]":              "ConnectX-6",
		"PCI bridge: Mellanox Technologies MT2910 Family [ConnectX-7 PCIe Bridge]":                           "",
		"DMA controller: Mellanox Technologies MT43244 BlueField-3 SoC Management Interface":                 "",
	} {
		var got string
		for _, a := range read(t, "03:00.0 "+line).Adapters() {
			chip, _ := a.Chip()
			got = chip.Name
		}
		if got != want {
			t.Errorf("%s: got %q", line, got)
		}
	}
}

func TestProseAndSeveralHostsAreRefused(t *testing.T) {
	if _, err := paste.Read([]byte("is mlx5_0 down?\n")); !errors.Is(err, paste.ErrNothing) {
		t.Errorf("prose: %v", err)
	}
	for _, text := range []string{
		"CA 'mlx5_0'\nNode GUID: 0x1\nCA 'mlx5_0'\nNode GUID: 0x2\n",
		"a: CA 'mlx5_0'\nb: CA 'mlx5_0'\n",
	} {
		if _, err := paste.Read([]byte(text)); err == nil || !strings.Contains(err.Error(), "several hosts") {
			t.Errorf("%q: %v", text, err)
		}
	}
	if read(t, "CA 'mlx5_0'\n").Log.Known() {
		t.Error("ibstat's output was taken for a kernel log")
	}
}

func FuzzRead(f *testing.F) {
	f.Add(transcript(f))
	f.Add(contentOf(f, "testdata/firmware.txt"))
	f.Fuzz(func(t *testing.T, text string) {
		facts, err := paste.Read([]byte(text))
		if err != nil {
			return
		}
		for _, a := range facts.Adapters() {
			if a.Name() == "" || len(facts.Hops(a.Function)) == 0 {
				t.Errorf("got %+v", a)
			}
		}
	})
}
