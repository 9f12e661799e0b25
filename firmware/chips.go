package firmware

import (
	"slices"
	"strings"
)

// PCIVendor is the PCI vendor id of Mellanox, and of NVIDIA's adapters.
const PCIVendor = 0x15b3

// A Chip is a generation of adapter, as one PCI device id presents it.
type Chip struct {
	Name         string
	Driver       string // the kernel module that binds to it
	HardwareID   uint16 // by which images list it; zero if unknown
	Virtual      bool   // a virtual function, which has no flash
	EthernetOnly bool
	Recovery     bool // the card found no firmware to boot
}

type ids []uint16

type generation struct {
	name, driver                string
	hardware                    uint16
	physical, virtual, recovery ids
}

// chips lists device ids by role. ConnectX and ConnectX-2 share theirs, and
// all chips from ConnectX-6 Dx on share one for their virtual functions.
var chips = []generation{
	{"InfiniHost", "ib_mthca", 23108, ids{0x5a44}, nil, ids{0x5a45}},
	{"InfiniHost III Ex", "ib_mthca", 25208, ids{0x6278, 0x6282}, nil, ids{0x6279}},
	{"InfiniHost III Lx", "ib_mthca", 25204, ids{0x5e8c, 0x6274}, nil, ids{0x5e8d}},
	{"ConnectX-1/2", "mlx4_core", firstConnectX, ids{
		0x6340, 0x634a, 0x6354, 0x6368, 0x6372, 0x6732, 0x673c, 0x6746, 0x6750, 0x675a, 0x6764, 0x676e, 0x6778,
	}, ids{0x1002}, ids{0x0191}},
	{"ConnectX-3", "mlx4_core", 0x1f5, ids{
		0x1003, 0x1005, 0x1006, 0x1008, 0x1009, 0x100a, 0x100b, 0x100c, 0x100d, 0x100e, 0x100f, 0x1010,
	}, ids{0x1004}, ids{0x01f6}},
	{"ConnectX-3 Pro", "mlx4_core", 0x1f7, ids{0x1007}, nil, ids{0x01f8}},
	{"Connect-IB", "mlx5_core", 0x1ff, ids{0x1011}, ids{0x1012}, ids{0x01ff}},
	{"ConnectX-4", "mlx5_core", 0x209, ids{0x1013}, ids{0x1014}, ids{0x0209}},
	{"ConnectX-4 Lx", "mlx5_core", 0x20b, ids{0x1015}, ids{0x1016}, ids{0x020b}},
	{"ConnectX-5", "mlx5_core", 0x20d, ids{0x1017, 0x1019}, ids{0x1018, 0x101a}, ids{0x020d}},
	{"ConnectX-6", "mlx5_core", 0x20f, ids{0x101b}, ids{0x101c}, ids{0x020f, 0x0210}},
	{"ConnectX-6 Dx", "mlx5_core", 0x212, ids{0x101d}, nil, ids{0x0212, 0x0213}},
	{"ConnectX-6 Lx", "mlx5_core", 0x216, ids{0x101f}, nil, ids{0x0216, 0x0217}},
	{"ConnectX-7", "mlx5_core", 0x218, ids{0x1021}, nil, ids{0x0218, 0x0219}},
	{"ConnectX-8", "mlx5_core", 0x21e, ids{0x1023}, nil, ids{0x021e, 0x021f}},
	{"ConnectX-9", "mlx5_core", connectX9, ids{0x1025}, nil, ids{0x0224}},
	{"ConnectX-10", "mlx5_core", 0, ids{0x1027, 0x2101}, nil, nil},
	{"ConnectX", "mlx5_core", 0, nil, ids{0x101e}, nil},
	{"BlueField", "mlx5_core", 0x211, ids{0xa2d2}, ids{0xa2d3}, ids{0x0211}},
	{"BlueField-2", "mlx5_core", 0x214, ids{0xa2d6}, nil, ids{0x0214, 0x0215}},
	{"BlueField-3", "mlx5_core", 0x21c, ids{0xa2dc}, nil, ids{0x021c, 0x021d}},
	{"BlueField-4", "mlx5_core", blueField4, ids{0xa2df}, nil, ids{0x0220, 0x0221}},
}

// ChipByDeviceID names the adapter behind a PCI device id of [PCIVendor]. It
// reports false for switches, bridges and chips newer than this package.
func ChipByDeviceID(id uint16) (Chip, bool) {
	for _, c := range chips {
		chip := c.chip(slices.Contains(c.virtual, id), slices.Contains(c.recovery, id))
		if chip.Virtual || chip.Recovery || slices.Contains(c.physical, id) {
			return chip, true
		}
	}
	return Chip{}, false
}

// ChipByDescription names the adapter in an lspci description, such as
// "MT27800 Family [ConnectX-5 Virtual Function]".
func ChipByDescription(text string) (Chip, bool) {
	virtual := strings.Contains(text, "Virtual Function") || strings.HasSuffix(text, " VF")
	// Later entries are more exact: a BlueField is described by the ConnectX inside it too.
	for _, c := range slices.Backward(chips) {
		named := strings.Contains(text, c.name)
		switch c.name {
		case "ConnectX":
			named = strings.Contains(text, "mlx5Gen")
		case "ConnectX-1/2":
			named = strings.Contains(text, "ConnectX")
		}
		if named {
			return c.chip(virtual, strings.Contains(text, "Recovery")), true
		}
	}
	return Chip{}, false
}

// ChipByName finds a chip however its name is spaced, as in "ConnectX3Pro" and "ConnectX6DX".
func ChipByName(name string) (Chip, bool) {
	squeeze := strings.NewReplacer("-", "", "_", "", " ", "").Replace
	for _, c := range chips {
		if c.hardware != 0 && strings.EqualFold(squeeze(c.name), squeeze(name)) {
			return c.chip(false, false), true
		}
	}
	return Chip{}, false
}

func (g generation) chip(virtual, recovery bool) Chip {
	ethernetOnly := strings.HasPrefix(g.name, "ConnectX") && (strings.HasSuffix(g.name, " Lx") || strings.HasSuffix(g.name, " Dx"))
	return Chip{Name: g.name, Driver: g.driver, HardwareID: g.hardware, Virtual: virtual, Recovery: recovery, EthernetOnly: ethernetOnly}
}
