package cabling

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/files"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

const healthyLink = "4X 53.125 Gbps Active/LinkUp"

// switchRow is the row of leaf1 for the host whose number, and LID, is that of the port.
func switchRow(port int, link, remarks string) string {
	return fmt.Sprintf("99 %d[ ] ==( %s)==> %d 1[ ] \"cn%d mlx5_0\" (%s)\n", port, link, port, port, remarks)
}

func downRow(port int, state string) string {
	return fmt.Sprintf("99 %d[ ] ==( Down/%s)==> [ ] \"\" ( )\n", port, state)
}

// wholeListing has a host on each of the first ports of a switch.
func wholeListing(links ...string) string {
	rows := []string{"Switch: 0xa0 leaf1:\n"}
	for i, link := range links {
		rows = append(rows, switchRow(i+1, link, ""))
	}
	for port := len(links) + 1; port <= 8; port++ {
		rows = append(rows, downRow(port, "Polling"))
	}
	for i, link := range links {
		rows = append(rows, fmt.Sprintf("CA: cn%d mlx5_0:\n0x%d00 %d 1[ ] ==( %s)==> 99 %d[ ] \"leaf1\" ( )\n", i+1, i+1, i+1, link, i+1))
	}
	return strings.Join(rows, "")
}

func graphOf(t *testing.T, text string) *subnet.Graph {
	t.Helper()
	m, err := files.Read(strings.NewReader(text))
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return subnet.NewGraph(m)
}

func TestListingsAreJudgedForWhatTheyShow(t *testing.T) {
	const initialize, counters = "4X 53.125 Gbps Initialize/LinkUp", "Errors for 0xa0 \"leaf1\"\nGUID 0xa0 port 1: "
	healthy := wholeListing(healthyLink, healthyLink)
	var waiting, slow, halfRate string
	for port := 1; port <= 5; port++ {
		waiting += switchRow(port, initialize, "")
		slow += switchRow(port, "1X 53.125 Gbps Active/LinkUp", "Could be 4X")
		halfRate += switchRow(port, "4X 25.78125 Gbps Active/LinkUp", "Could be 53.125 Gbps")
	}
	for name, test := range map[string]struct {
		text            string
		fabric, excerpt verdict.Status
		alarms          string
	}{
		"healthy":             {healthy, verdict.OK, verdict.OK, ""},
		"two subnets":         {healthy + strings.NewReplacer("0x", "0x7", "leaf1", "leaf2", "cn", "gpu").Replace(healthy), verdict.OK, verdict.OK, ""},
		"one switch":          {strings.Split(healthy, "CA:")[0], verdict.Unknown, verdict.OK, ""},
		"cut inside a row":    {healthy[:len(healthy)-20], verdict.Unknown, verdict.Unknown, ""},
		"only down ports":     {downRow(3, "Polling") + downRow(4, "Disabled"), verdict.Warning, verdict.Warning, "cable-lost"},
		"a down HCA":          {"CA: cn1:\n0x100 " + downRow(1, "Polling"), verdict.Warning, verdict.Warning, "cable-lost"},
		"training":            {strings.Replace(healthy, "Polling", "PortConfigurationTraining", 1), verdict.Warning, verdict.Warning, "cable-lost"},
		"no SM":               {wholeListing(initialize, initialize), verdict.Critical, verdict.Critical, "no-subnet-manager"},
		"one link waits":      {wholeListing(healthyLink, initialize), verdict.Warning, verdict.Warning, "cable-not-active"},
		"grep Initialize":     {waiting, verdict.Warning, verdict.Warning, "cable-not-active"},
		"grep Could":          {slow, verdict.Warning, verdict.Warning, strings.Repeat("cable-degraded ", 5)},
		"HDR100 hosts":        {halfRate, verdict.Unknown, verdict.OK, ""},
		"one at half rate":    {strings.SplitAfter(halfRate, "\n")[0], verdict.Warning, verdict.Warning, "cable-degraded"},
		"12X needs its cable": {switchRow(9, "4X 5.0 Gbps Active/LinkUp", "Could be 12X"), verdict.Unknown, verdict.OK, ""},
		"silent":              {"99 3[ ] ==( " + healthyLink + ")==> \"Port not available\"\n", verdict.Warning, verdict.Warning, "neighbour-silent"},
		"symbol errors":       {counters + "[SymbolErrorCounter == 332]\n", verdict.Warning, verdict.Warning, "cable-errors-counted"},
		"everyday counters":   {counters + "[LinkDownedCounter == 2] [PortRcvSwitchRelayErrors == 6940] [PortXmitWait == 99999]\n", verdict.Unknown, verdict.OK, ""},
		"two readings":        {counters + "[PortRcvErrors == 2]\n" + counters + "[PortRcvErrors == 5]\n", verdict.Warning, verdict.Warning, "cable-errors-rising"},
	} {
		g, site := graphOf(t, test.text), policy.Default()
		saved, _ := json.Marshal(g.Map)
		for _, g := range []*subnet.Graph{g, graphOf(t, `{"command":"fabric",`+string(saved[1:]))} {
			fabric, excerpt := verdict.Decide(Question, diagnoseOne(g, nil, site), site), verdict.Decide(Question, DiagnoseExcerpt(g.Map, site), site)
			var alarms []string
			for _, f := range fabric.Findings {
				if f.Alarms() {
					alarms = append(alarms, string(f.ID))
				}
			}
			if fabric.Status != test.fabric || excerpt.Status != test.excerpt || strings.Join(alarms, " ") != strings.TrimSpace(test.alarms) {
				t.Errorf("%s: %s as a fabric, %s as an excerpt, with %q", name, fabric.Status, excerpt.Status, alarms)
			}
		}
	}
}

func TestNodesWithoutGUIDsAreNotComparedWithABaseline(t *testing.T) {
	healthy, site := wholeListing(healthyLink, healthyLink), policy.Default()
	v := verdict.Decide(Question, diagnoseOne(graphOf(t, healthy), graphOf(t, strings.Split(healthy, "CA:")[0]), site), site)
	if v.Status != verdict.Unknown || len(v.Findings) > 0 {
		t.Errorf("%s: %+v", v.Status, v.Findings)
	}
}
