package explain

import (
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// mlx5Ports are the messages about cables, their modules, and the power for them.
var mlx5Ports = []entry{
	{
		role: trigger, outcome: temperatureHigh, unmistakable: true,
		pattern: `Cable error, High\b`,
		source:  inMlx5 + "events.c",
		example: "Port module event[error]: module 0, Cable error, High Temperature",
		title:   "the cable's module is too hot",
		decode:  says("this is the transceiver in the port, not the adapter"),
		causes:  because(overheating, hotModule),
	},
	{
		role: trigger, outcome: cableRejected, unmistakable: true,
		pattern: `Cable error, One or more network ports have been powered down`,
		source:  inMlx5 + "events.c",
		example: "Port module event[error]: module 0, Cable error, One or more network ports have been powered down due to insufficient/unadvertised power on the PCIe slot",
		title:   "the card switched a port off, for lack of power from the slot",
		causes:  because(weakSlot, hungryModule, oldFirmware),
	},
	{
		role: trigger, outcome: cableRejected, unmistakable: true,
		pattern: `Cable error, ([^\n]+)`,
		source:  inMlx5 + "events.c",
		example: "Port module event[error]: module 0, Cable error, Bad or shorted cable/module",
		decode:  func(m match) string { return moduleErrorIn(m).meaning },
		causes:  func(m match) []finding.Cause { return moduleErrorIn(m).causes },
	},
	{
		role: aside, learn: func(_ match, e *evidence) { e.cableIn = true },
		pattern: `module \d+, Cable plugged`,
		source:  inMlx5 + "events.c",
		example: "Port module event: module 0, Cable plugged",
	},
	{
		role: harmless, outcome: linkLost, floodsAt: flapping, learn: func(_ match, e *evidence) { e.cableIn = false },
		pattern: `module \d+, Cable unplugged`,
		source:  inMlx5 + "events.c",
		example: "Port module event: module 0, Cable plugged\nmlx5_core 0000:3b:00.0: Port module event: module 0, Cable unplugged",
		judge: func(m match) *finding.Kind {
			if m.cableIn && !m.linkUp {
				return linkLost
			}
			return nil // an empty port says it at the start, and an Ethernet port adds "Link down"
		},
	},
	{
		role: harmless, outcome: slotPower, unmistakable: true,
		pattern: `Detected insufficient power on the PCIe slot`,
		source:  inMlx5 + "events.c",
		example: "mlx5_pcie_event:326:(pid 9): Detected insufficient power on the PCIe slot (27W).",
	},
	{
		role: harmless, outcome: harmlessMessage,
		pattern: `query_mcia_reg failed|Module ID not recognized|I2C address not recognized|mlx5_query_\w*eeprom\w* failed`,
		source:  inMlx5 + "port.c",
		example: "mlx5_query_mcia:383:(pid 2210): query_mcia_reg failed: status: 0x3",
		why:     "A program such as ethtool -m asked for the data in a cable's module, and the port has none or cannot read it. Traffic does not depend on that.",
	},
}

type moduleError struct {
	words, meaning string
	causes         []finding.Cause
}

// moduleErrors follows mlx5_pme_error_to_string in events.c.
var moduleErrors = []moduleError{
	{"Power budget exceeded", "the transceiver asks for more power than the port may give", []finding.Cause{hungryModule, weakSlot}},
	{"Long Range for non MLNX", "this firmware accepts long-range transceivers only from the card's vendor", []finding.Cause{foreignModule, oldFirmware}},
	{"Bus stuck", "the wires over which the card reads the transceiver are shorted", []finding.Cause{badCable, faultyCard}},
	{"No EEPROM", "the transceiver does not answer when the card reads its identity", []finding.Cause{badCable, foreignModule}},
	{"Enforce part number list", "the firmware accepts only listed transceivers, and this is not one", []finding.Cause{foreignModule}},
	{"Unknown identifier", "the card does not know this type of transceiver", []finding.Cause{foreignModule, oldFirmware, badCable}},
	{"Bad or shorted", "the transceiver or its cable is electrically faulty", []finding.Cause{badCable}},
}

func moduleErrorIn(m match) moduleError {
	for _, e := range moduleErrors {
		if strings.HasPrefix(m.groups[1], e.words) {
			return e
		}
	}
	return moduleError{}
}
