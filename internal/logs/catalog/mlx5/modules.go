package mlx5

import (
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/mlx"
)

// modules are the messages about cables, their modules, and the power for them.
var modules = []catalog.Entry{
	{
		Role: catalog.Opens, Outcome: catalog.TemperatureHigh, PrefixOptional: true,
		Pattern: `Cable error, High\b`,
		Source:  mlx.InMlx5 + "events.c",
		Example: "Port module event[error]: module 0, Cable error, High Temperature",
		Title:   "the cable's module is too hot",
		Decode:  catalog.Means("this is the transceiver in the port, not the adapter"),
		Causes:  catalog.Because(catalog.Overheating, hotModule),
	},
	{
		Role: catalog.Opens, Outcome: catalog.CableRejected, PrefixOptional: true,
		Pattern: `Cable error, One or more network ports have been powered down`,
		Source:  mlx.InMlx5 + "events.c",
		Example: "Port module event[error]: module 0, Cable error, One or more network ports have been powered down due to insufficient/unadvertised power on the PCIe slot",
		Title:   "the card switched a port off, for lack of power from the slot",
		Causes:  catalog.Because(lowPowerSlot, highPowerModule, catalog.OldFirmware),
	},
	{
		Role: catalog.Opens, Outcome: catalog.CableRejected, PrefixOptional: true,
		Pattern: `Cable error, ([^\n]+)`,
		Source:  mlx.InMlx5 + "events.c",
		Example: "Port module event[error]: module 0, Cable error, Bad or shorted cable/module",
		Decode:  func(m catalog.Match) string { return moduleErrorIn(m).meaning },
		Causes:  func(m catalog.Match) []finding.Cause { return moduleErrorIn(m).causes },
	},
	{
		Role: catalog.Context, Learn: func(_ catalog.Match, e *catalog.Evidence) { e.CablePlugged = true },
		Pattern: `module \d+, Cable plugged`,
		Source:  mlx.InMlx5 + "events.c",
		Example: "Port module event: module 0, Cable plugged",
	},
	{
		Role: catalog.Standalone, Outcome: catalog.LinkLost, WarnAfter: mlx.FlapCount, Learn: func(_ catalog.Match, e *catalog.Evidence) { e.CablePlugged = false },
		Pattern: `module \d+, Cable unplugged`,
		Source:  mlx.InMlx5 + "events.c",
		Example: "Port module event: module 0, Cable plugged\nmlx5_core 0000:3b:00.0: Port module event: module 0, Cable unplugged",
		Classify: func(m catalog.Match) *catalog.Outcome {
			if m.CablePlugged && !m.LinkUp {
				return catalog.LinkLost
			}
			return nil // an empty port says it at the start, and an Ethernet port adds "Link down"
		},
	},
	{
		Role: catalog.Standalone, Outcome: catalog.SlotPower, PrefixOptional: true,
		Pattern: `Detected insufficient power on the PCIe slot`,
		Source:  mlx.InMlx5 + "events.c",
		Keyword: "power on the PCIe slot",
		Example: "mlx5_pcie_event:326:(pid 9): Detected insufficient power on the PCIe slot (27W).",
	},
	{
		Role: catalog.Standalone, Outcome: catalog.HarmlessMessage,
		Pattern: `query_mcia_reg failed|Module ID not recognized|I2C address not recognized|mlx5_query_\w*eeprom\w* failed`,
		Source:  mlx.InMlx5 + "port.c",
		Example: "mlx5_query_mcia:383:(pid 2210): query_mcia_reg failed: status: 0x3",
		Why:     "A program such as ethtool -m asked for the data in a cable's module, and the port has none or cannot read it. Traffic does not depend on that.",
	},
}

type moduleError struct {
	words, meaning string
	causes         []finding.Cause
}

// moduleErrors follows mlx5_pme_error_to_string in events.c.
var moduleErrors = []moduleError{
	{"Power budget exceeded", "the transceiver asks for more power than the port may give", []finding.Cause{highPowerModule, lowPowerSlot}},
	{"Long Range for non MLNX", "this firmware accepts long-range transceivers only from the card's vendor", []finding.Cause{thirdPartyModule, catalog.OldFirmware}},
	{"Bus stuck", "the wires over which the card reads the transceiver are shorted", []finding.Cause{catalog.BadCable, catalog.FaultyHCA}},
	{"No EEPROM", "the transceiver does not answer when the card reads its identity", []finding.Cause{catalog.BadCable, thirdPartyModule}},
	{"Enforce part number list", "the firmware accepts only listed transceivers, and this is not one", []finding.Cause{thirdPartyModule}},
	{"Unknown identifier", "the card does not know this type of transceiver", []finding.Cause{thirdPartyModule, catalog.OldFirmware, catalog.BadCable}},
	{"Bad or shorted", "the transceiver or its cable is electrically faulty", []finding.Cause{catalog.BadCable}},
}

func moduleErrorIn(m catalog.Match) moduleError {
	for _, e := range moduleErrors {
		if strings.HasPrefix(m.Groups[1], e.words) {
			return e
		}
	}
	return moduleError{}
}

var (
	highPowerModule = catalog.Cause("The module draws more power than the port or the slot provides.",
		finding.Do("Try a copper cable. If that works, update the firmware, or use a module of lower power."))
	hotModule = catalog.Cause("An optical module or active cable, which makes heat of its own, sits in the host's exhaust.",
		finding.Do("Read its temperature with ethtool -m or mstlink -m, under load. A passive copper cable makes none."))
	thirdPartyModule = catalog.Cause("The module is a third party's, which this firmware does not support.",
		finding.Do("Try one from the list in the firmware's release notes."))
	lowPowerSlot = catalog.Cause("The slot supplies, or advertises, too little power.",
		finding.Do("Move the card to another slot that gives 75 W, or connect its auxiliary power."))
)
