package health

import (
	"slices"
	"testing"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

func TestAManagementNICHasALowerSeverity(t *testing.T) {
	const (
		memberDown = "[sys]\nclass/net/eth1/operstate = down\n"
		bondIsDown = "[sys/class/infiniband/mlx5_bond_0]\nports/1/state = 1: DOWN\n"
		asRoCE     = firstPort + "link_layer = Ethernet\ngid_attrs/ndevs/0 = eth2\n../../../mlx5_1/ports/1/link_layer = Ethernet\n"
		header     = "Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\t\tMTU\tWindow\tIRTT\n"
	)
	everything := func(name string) string { return name + "\t00000000\t010200C0\t0003\t0\t0\t0\t00000000\t0\t0\t0\n" }
	bond := kind(t, "bond")
	for name, c := range map[string]struct {
		host, routes string
		id           finding.ID
		want         finding.Severity
	}{
		"a warning":                  {healthy + bond + memberDown, everything("bond0"), "bond-member-down", finding.Note},
		"a critical fault":           {healthy + bond + bondIsDown, everything("bond0"), "bond-down", finding.Warning},
		"through a VLAN":             {healthy + bond + memberDown, everything("bond0.100"), "bond-member-down", finding.Note},
		"beside RoCE":                {healthy + asRoCE + bond + memberDown, everything("bond0"), "bond-member-down", finding.Note},
		"every card routes":          {healthy + asRoCE + bond + memberDown, everything("bond0") + everything("eth2"), "bond-member-down", finding.Warning},
		"the only card":              {bond + memberDown, everything("bond0"), "bond-member-down", finding.Warning},
		"another interface":          {healthy + bond + memberDown, everything("bond01"), "bond-member-down", finding.Warning},
		"half of the address space":  {healthy + bond + memberDown, "bond0\t00000000\t010200C0\t0003\t0\t0\t0\t00000080\t0\t0\t0\n", "bond-member-down", finding.Warning},
		"a default route over IPoIB": {"include no-sm\n" + bond, everything("ib0"), "no-subnet-manager", finding.Critical},
	} {
		facts := gatheredWith(t, c.host, map[string]string{"proc/net/route": header + c.routes})
		found := diagnose(facts).Findings
		if i := slices.IndexFunc(found, func(f finding.Finding) bool { return f.ID == c.id }); i < 0 || found[i].Severity != c.want {
			t.Errorf("%s: want %s as %s in %v", name, c.id, c.want, found)
		}
	}
}

func TestAHopSharedWithTheManagementNICStillAlarms(t *testing.T) {
	facts := gathered(t, healthy+`
[sys/devices/pci0000:3a/0000:3a:00.0]
current_link_width = 8
0000:3b:00.0/current_link_width = 8
0000:3b:00.1/current_link_width = 8
`)
	adapters := facts.Adapters()
	adapters[0].ManagementNIC = true
	p := newPass(Site{}, facts, adapters)
	p.all = adapters
	p.run(pcieRules)
	p.Complete(finding.CheckPCIe)
	if got := alarmsOf(verdict.Decide(PCIeQuestion, p.Result, policy.Policy{})); got != "pcie-degraded@mlx5_1" {
		t.Errorf("got %q", got)
	}
}
