package flash

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ibdoctor/ibdoctor/fixtures"
	"github.com/ibdoctor/ibdoctor/internal/host/gather"
	"github.com/ibdoctor/ibdoctor/internal/host/paste"
)

func TestMain(m *testing.M) {
	gather.ServeIfChild()
	os.Exit(m.Run())
}

// summary gives each card's name and trusted PSID, or the error.
func summary(cards []Card, err error) string {
	if err != nil {
		return err.Error()
	}
	var words []string
	for _, card := range cards {
		psid, known := card.PSID()
		if !known {
			psid = "?"
		}
		words = append(words, fmt.Sprint(card.Name, "=", psid))
	}
	return strings.Join(words, " ")
}

func TestCardsOfAHost(t *testing.T) {
	const (
		one      = "mlx5_0=MT_0000000225"
		second   = "[sys/bus/pci/devices/0000:3b:00.1]\n"
		newCard  = "[sys/bus/pci/devices/0000:5e:00.0]\nvendor = 0x15b3\nclass = 0x020700\n"
		virtual  = newCard + "device = 0x101c\nphysfn -> ../0000:3b:00.0\n"
		mlx52    = "device = 0x101b\n[sys/class/infiniband/mlx5_2]\ndevice -> ../../../bus/pci/devices/0000:5e:00.0\nboard_id = MT_0000000225\n"
		setGUIDs = "[sys/class/infiniband/mlx5_0]\nsys_image_guid = 0000:0000:0000:0001\n"
	)
	for name, c := range map[string]struct{ host, device, want string }{
		"two functions of one card":   {"", "", one},
		"chosen by the second":        {"", "ib1", one},
		"one of them unbound":         {"[sys/class/infiniband]\nremove mlx5_1\n" + second + "remove infiniband\nremove driver", "", one},
		"two cards in a guest's slot": {second + "infiniband/mlx5_1/board_id = MT_0000000223", "", one + " mlx5_1=MT_0000000223"},
		"or of two versions":          {second + "infiniband/mlx5_1/fw_ver = 20.31.1014", "", one + " mlx5_1=MT_0000000225"},
		"an identical card":           {setGUIDs + newCard + mlx52 + "sys_image_guid = 0000:0000:0000:0002", "", one + " mlx5_2=MT_0000000225"},
		"Socket Direct":               {setGUIDs + newCard + mlx52 + "sys_image_guid = 0000:0000:0000:0001", "", one},
		"a second card, unbound":      {newCard + "device = 0x1003", "", "0000:5e:00.0=? " + one},
		"a card in recovery":          {newCard + "device = 0x020f\nclass = 0x058000", "5e:00.0", "0000:5e:00.0=?"},
		"another vendor":              {newCard + "vendor = 0x8086", "", one},
		"another vendor's, chosen":    {newCard + "vendor = 0x8086", "5e:00.0", "5e:00.0 is not a Mellanox or NVIDIA adapter, so its firmware cannot be checked"},
		"a virtual function":          {virtual, "", one},
		"a virtual function, chosen":  {virtual, "5e:00.0", "5e:00.0 is a VF or a subfunction, which has no flash; name its PF, 0000:3b:00.0"},
	} {
		dir := t.TempDir()
		if err := fixtures.Write(dir, "include healthy\n"+c.host); err != nil {
			t.Fatal(name, err)
		}
		facts, err := gather.Read(t.Context(), dir, gather.Wants{}, time.Minute)
		if err != nil {
			t.Fatal(err)
		}
		if got := summary(Cards(facts, "", c.device)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestManyCardsWithOneSystemGUIDStayApart(t *testing.T) {
	const count = 3 * maxPerKey
	var set cardSet
	for i := range count {
		name, board := fmt.Sprint("mlx5_", i), fmt.Sprintf("MT_%010d", i)
		set.add(Card{Name: name, names: []string{name}, BoardID: board, systemGUID: 1})
		set.add(Card{names: []string{name}, BoardID: board, PartNumber: "MCX"})
	}
	if len(set.cards) != count || set.cards[count-1].PartNumber != "MCX" {
		t.Errorf("got %d cards, the last %+v", len(set.cards), set.cards[len(set.cards)-1])
	}
}

func TestTruncatedTextKeepsItsLastCard(t *testing.T) {
	for tool, format := range map[string]string{
		"mlxfwmanager": "Device #%d:\n----------\n\n Device Type: ConnectX6\n Part Number: MCX653106A-HDA_Ax\n PSID: %s\n PCI Device Name: 0000:0%[1]d:00.0\n",
		"mstflint":     "# mstflint -d 0%d:00.0 q\nImage type: FS4\nFW Version: 20.39.1002\nPSID: %s\n",
		"devlink":      "pci/0000:0%d:00.0:\n driver mlx5_core\n versions:\n fixed:\n fw.psid %s\n",
		"ethtool":      "driver: mlx5_core[ib_ipoib]\nversion: 5.8\nfirmware-version: 20.39.1002 (%[2]s)\nbus-info: 0000:0%[1]d:00.0\n",
		"ibv_devinfo":  "hca_id: ibp%ds0\n transport: InfiniBand (0)\n fw_ver: 20.39.1002\n vendor_id: 0x02c9\n vendor_part_id: 4123\n board_id: %s\n",
	} {
		text := fmt.Appendf(nil, format, 1, "MT_0000000225")
		for line := range strings.Lines(fmt.Sprintf(format, 2, "DEL0000000013")) {
			text = append(text, line...)
			facts, err := paste.Read(text)
			if err != nil {
				t.Fatal(tool, err)
			}
			if cards, err := Cards(facts, "", ""); len(cards) != 2 {
				t.Errorf("%s, truncated after %q: got %s", tool, line, summary(cards, err))
			}
		}
	}
}

func TestCardsOfSavedText(t *testing.T) {
	const (
		query    = "Image type: FS4\nFW Version: 20.39.1002\nBase GUID: b8599f0300d4e0a2 8\nPSID: MT_0000000225\n"
		ofImage  = "Image type: FS4\nFW Version: 20.39.1002\nBase GUID: N/A 8\nPSID: MT_0000000225\n"
		ibstat   = "CA 'mlx5_0'\nCA type: MT4123\nNode GUID: 0xb8599f0300d4e0a2\n"
		ethtool  = "driver: mlx5_core\nfirmware-version: 20.39.1002 (MT_0000000225)\nbus-info: 0000:3b:00."
		notACard = "the text describes a firmware file, not an HCA; save the output of sudo mstflint -d PCI_ADDRESS query"
	)
	for name, c := range map[string]struct{ text, device, want string }{
		"a query":                 {query, "", "card 1=MT_0000000225"},
		"chosen by its GUID":      {query, "b8599f0300d4e0a2", "card 1=MT_0000000225"},
		"ibstat alone":            {ibstat, "", "mlx5_0=?"},
		"joined by the GUID":      {ibstat + query, "", "mlx5_0=MT_0000000225"},
		"two functions":           {ethtool + "0\n" + ethtool + "1\n", "3b:00.1", "0000:3b:00.0=MT_0000000225"},
		"a VF that lspci shows":   {"3b:00.2 Infiniband controller [0207]: Mellanox [15b3:101c]\n" + ethtool + "2\n", "", ""},
		"before and after a burn": {strings.Replace(query, "225", "223", 1) + query, "", "card 1=MT_0000000223 card 2=MT_0000000225"},
		"one address on two hosts": {"# mstflint -d 3b:00.0 q\n" + query + "# mstflint -d 3b:00.0 q\n" + strings.NewReplacer("e0a2", "f112", "39", "40").Replace(query),
			"", "the text shows 0000:3b:00.0 with two different PSIDs or versions; give only the current output of one host"},
		"another vendor's card, last": {ethtool + "0\ndriver: i40e\n", "", "0000:3b:00.0=MT_0000000225"},
		"an auxiliary device, last":   {ethtool + "0\nauxiliary/mlx5_core.eth.0:\n driver mlx5_core.eth\n", "", "0000:3b:00.0=MT_0000000225"},
		"a failed query":              {query + "$ mstflint -d 82:00.0 q\n-E- Cannot open Device: 82:00.0. MFE_CR_ERROR\n", "", "card 1=MT_0000000225 0000:82:00.0=?"},
		"its error alone":             {query + "-E- Cannot open Device: 82:00.0. MFE_CR_ERROR\n", "", "card 1=MT_0000000225 0000:82:00.0=?"},
		"no output at all":            {query + "$ mstflint -d 82:00.0 q\n", "card 1", "card 1=MT_0000000225"},
		"again with sudo":             {"$ mstflint -d 82:00.0 q\n-E- Cannot open Device: 82:00.0. Permission denied\n$ sudo mstflint -d 82:00.0 q\n" + query, "", "0000:82:00.0=MT_0000000225"},
		"two commands on a line":      {"$ mstflint -d 3b:00.0 q > before; mstflint -i fw.bin q\n" + ofImage, "", "card 1=?"},
		"with a remark":               {"PSID: MT_0000000225 <-- this one\n", "", "card 1=MT_0000000225"},
		"a file, by its command":      {"$ mstflint -i fw.bin q\n" + query, "", notACard},
		"a file and then the card":    {"$ mstflint -i fw.bin q\n" + ofImage + "$ mstflint -d 3b:00.0 q\n" + query, "", "0000:3b:00.0=MT_0000000225"},
		"a file, by its GUID":         {ofImage, "", "card 1=?"},
		"an FS2 file":                 {"Image type: FS2\nGUIDs: 0002c9000100d050 0002c9000100d051\nPSID: MT_1090120019\n", "", "card 1=?"},
		"an Ethernet card":            {"Image type: FS2\nGUIDs: ffffffffffffffff ffffffffffffffff\nPSID: MT_1080120023\n", "", "card 1=MT_1080120023"},
		"a card without GUIDs":        {"# flint -d /dev/mst/mt4123_pciconf0 q\n" + ofImage, "", "/dev/mst/mt4123_pciconf0=MT_0000000225"},
	} {
		facts, err := paste.Read([]byte(c.text))
		if err != nil {
			t.Fatal(name, err)
		}
		if got := summary(Cards(facts, "", c.device)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
