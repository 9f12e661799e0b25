package tools

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
)

// What OpenSM and the diagnostic tools share: both send management packets (MADs).

var noResponse = catalog.Register(finding.Kind{
	ID: "query-unanswered", Severity: finding.Warning, Affects: finding.Subnet,
	Title:  "a node on the fabric did not answer a management packet",
	Why:    "The subnet manager cannot configure or route to a node that stays silent. A few timeouts while a node reboots are normal.",
	Causes: []finding.Cause{hungNode, catalog.LossyPath, wrongMKey},
})

var queryRefused = catalog.Register(finding.Kind{
	ID: "query-refused", Severity: finding.Warning, Affects: finding.Subnet,
	Title:  "a node answered a management packet with an error",
	Why:    "The packet got there and back, so the path is sound.",
	Causes: []finding.Cause{unsupportedQuery, nodeFirmware},
})

var fabricLinkErrors = catalog.Register(finding.Kind{
	ID: "fabric-link-errors", Severity: finding.Warning, Affects: finding.Subnet,
	Title:  "a link on the fabric has had physical errors",
	Why:    "Each damaged packet is sent again, which slows every job that crosses the link. Counters run from their last reset, so only a rise shows a present fault.",
	Causes: []finding.Cause{noisyLink, oldCounts},
})

var (
	hungNode = catalog.Cause("The node is hung or rebooting: its link is up, but its driver or firmware does not respond.",
		finding.Run("This lists what is cabled to each port. Look at that node, and reboot it if it stays silent. For a switch, that interrupts all traffic through it.", "sudo iblinkinfo"))
	hungNodeOnPath = catalog.Cause(hungNode.Text,
		finding.Run("Run this on the host that logged the error. It names the switch before the silent node, which hangs on the path's last port.",
			"sudo smpquery -D nodedesc DR_PATH"))
	wrongMKey = catalog.Cause("The node is protected by a management key (M_Key) that the sender does not have, and ignores it.",
		finding.Do("If the subnet manager's log has Bad M_Key traps, set m_key in opensm.conf, or the tool's -y, to the node's key, or power-cycle the node, which interrupts all traffic through it."))
	unsupportedQuery = catalog.Cause("This kind of node does not have that attribute, or that port.",
		finding.Do("If only one model of device answers so, and traffic flows, nothing needs doing."))
	nodeFirmware = catalog.Cause("A bug in that node's firmware.",
		finding.Do("Compare its version with those of its like that answer, and update it."))
	noisyLink = catalog.Cause("A bad, dirty or loose cable or optical module at that port.",
		finding.Run("Run this twice under load. If the counts grow, reseat the cable, then replace it.", "sudo ibqueryerrors --report-port"))
	oldCounts = catalog.Cause("The counts are old, from a reboot or from recabling.",
		finding.Do("If so, they do not grow, and nothing needs doing."))
	noSM = catalog.Cause("No subnet manager is running, or it hangs.", finding.Run("See whether one answers.", "sudo ibdoctor sm"))
)

// directedRoute captures a path, the path to the last switch on it, and that switch's exit.
const directedRoute = `((?P<DR_PATH>0(?:,\d{1,3})*?),(?P<exit>\d{1,3})),?(?:[ )]|$)`

func describeRoute(group int) func(catalog.Match) string {
	return func(m catalog.Match) string {
		hops := strings.Count(m.Groups[group], ",")
		if hops == 1 {
			return "the path ends at the far end of the sender's own cable"
		}
		return fmt.Sprintf("the path lists the exit port at each of %d hops, so it ends at what is cabled to port %s of the switch at %s",
			hops, m.Groups[group+2], m.Groups[group+1])
	}
}

// smpAttributes follows libibumad/umad_sm.h.
var smpAttributes = map[int]string{
	0x02: "Notice", 0x10: "NodeDescription", 0x11: "NodeInfo", 0x12: "SwitchInfo", 0x14: "GUIDInfo", 0x15: "PortInfo",
	0x16: "P_KeyTable", 0x17: "SLtoVLMappingTable", 0x18: "VLArbitrationTable", 0x19: "LinearForwardingTable",
	0x1a: "RandomForwardingTable", 0x1b: "MulticastForwardingTable", 0x1c: "LinkSpeedWidthPairsTable", 0x1d: "VendorSpecificMadsTable",
	0x1e: "HierarchyInfo", 0x20: "SMInfo", 0x30: "VendorDiag", 0x31: "LedInfo", 0x32: "CableInfo", 0x33: "PortInfoExtended",
	0xff90: "Mellanox's ExtendedPortInfo",
}

func describeAttribute(attribute int) string {
	if name, ok := smpAttributes[attribute]; ok {
		return fmt.Sprintf("attribute 0x%x is %s", attribute, name)
	}
	return ""
}

// describeMADStatus follows libibumad/umad_types.h. The upper byte is the class's own, and holds an SMP's direction.
func describeMADStatus(status int) string {
	const busy, redirect = 1, 2
	meaning := map[int]string{
		1: "the node does not speak this version", 2: "the node does not support the method",
		3: "the node does not support this attribute with this method", 7: "a field or the modifier, such as a port number, has a bad value",
	}[status>>2&7]
	switch {
	case status&busy != 0:
		meaning = "the node was busy"
	case status&redirect != 0:
		meaning = "the node asks for the packet to be sent elsewhere"
	}
	return fmt.Sprintf("status 0x%x: %s", status, cmp.Or(meaning, "an error that only its management class defines"))
}

// physicalCounters are those that point to a cable, by today's names and by those of before 2011.
const physicalCounters = `SymbolErrorCounter|LinkErrorRecoveryCounter|PortRcvErrors|LocalLinkIntegrityErrors|ExcessiveBufferOverrunErrors|` +
	`SymbolErrors|LinkRecovers|RcvErrors|LinkIntegrityErrors|ExcBufOverrunErrors`

// describeCounters says what each counter in the message means.
func describeCounters(m catalog.Match) string {
	var clauses []string
	for _, c := range slices.Concat(ib.ErrorCounters(), ib.TrafficCounters()) {
		if strings.Contains(m.Groups[0], c.PerfQuery+" ") && (c.Bits < 32 || c.Name == ib.XmitWait) {
			clauses = append(clauses, c.PerfQuery+": "+c.Meaning)
		}
	}
	return strings.Join(clauses, "; ")
}
