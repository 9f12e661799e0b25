package health

import (
	"fmt"
	"strings"
	"testing"
)

// gpuNode has single-port ConnectX-7 cards: u is Active, d is Down, i is in Init, and s is a Down card of another kind.
func gpuNode(cards string) string {
	var node strings.Builder
	for i, state := range cards {
		address, psid := fmt.Sprintf("0000:%02x:00.0", 0x10+i), "MT_0000000838"
		if state == 's' {
			psid = "MT_0000000834"
		}
		fmt.Fprintf(&node, "[sys/bus/pci/devices/%s]\nvendor = 0x15b3\ndevice = 0x1021\nclass = 0x020700\ndriver -> mlx5_core\n", address)
		fmt.Fprintf(&node, "[sys/class/infiniband/mlx5_%d]\ndevice -> ../../../bus/pci/devices/%s\nboard_id = %s\nnode_guid = 0c42:a103:0017:%04x\n", i, address, psid, 0x100+i)
		node.WriteString("ports/1/link_layer = InfiniBand\nports/1/rate = 400 Gb/sec (4X NDR)\n")
		node.WriteString(map[rune]string{
			'u': "ports/1/state = 4: ACTIVE\nports/1/phys_state = 5: LinkUp\n",
			'i': "ports/1/state = 2: INIT\nports/1/phys_state = 5: LinkUp\n",
			'd': "ports/1/state = 1: DOWN\nports/1/phys_state = 2: Polling\n",
			's': "ports/1/state = 1: DOWN\nports/1/phys_state = 2: Polling\n",
		}[state])
	}
	return node.String()
}

func roceNode(cards string) string {
	return strings.ReplaceAll(gpuNode(cards), "InfiniBand", "Ethernet")
}

func TestRails(t *testing.T) {
	const third = "rail-down@mlx5_2:1"
	runSteps(t, map[string][]step{
		"all up":        {{"", gpuNode("uuuuuuuu"), ""}},
		"two down":      {{"", gpuNode("uuduuuud"), third + " rail-down@mlx5_7:1"}},
		"only one up":   {{"", gpuNode("uddd"), "rail-down@mlx5_1:1 " + third + " rail-down@mlx5_3:1"}},
		"too few cards": {{"", gpuNode("uud"), ""}},
		"a spare":       {{"", gpuNode("uuuuuuuus"), ""}},
		"in Init":       {{"", gpuNode("uuiu"), "no-subnet-manager@mlx5_2:1!"}},
		"accepted":      {{"", gpuNode("uudu"), third}, {"accept", gpuNode("uudu"), ""}, {"reboot 9h", gpuNode("uudu"), ""}, {"", gpuNode("uudd"), "port-lost@mlx5_3:1!"}},
		"once up":       {{"", gpuNode("uuuu"), ""}, {"", gpuNode("uudu"), "port-lost@mlx5_2:1!"}},
		"booting":       {{"reboot 20s", gpuNode("uudu"), "?"}, {"1h", gpuNode("uudu"), third}},
	})
	for settings, want := range map[string]string{"expect-ports = 3": "", "expect-ports = 4": "too-few-ports!"} {
		if got := summary(newTimeline(t, settings).check("", gpuNode("uudu"))); got != want {
			t.Errorf("%s: got %q, want %q", settings, got, want)
		}
	}
}

func TestASlowRoCERail(t *testing.T) {
	slowed := func(cards string, slow int) string {
		return strings.Replace(roceNode(cards), "400 Gb/sec (4X NDR)", "25 Gb/sec (1X EDR)", slow)
	}
	runSteps(t, map[string][]step{
		"one of four":  {{"", slowed("uuuu", 1), "link-far-below-card@mlx5_0:1"}, {"accept", slowed("uuuu", 1), ""}},
		"two networks": {{"", slowed("uuuu", 2), ""}},
		"too few":      {{"", slowed("uu", 1), ""}},
	})
}

func TestAWiderOutageIsNeverMilder(t *testing.T) {
	const rails = 8

	for down := range rails + 1 {
		v := diagnose(gathered(t, gpuNode(strings.Repeat("d", down)+strings.Repeat("u", rails-down))))
		count := len(strings.Fields(alarmsOf(v)))
		if count != down || down == rails && !v.Findings[0].Drains() {
			t.Errorf("%d down: %q", down, alarmsOf(v))
		}
	}
}
