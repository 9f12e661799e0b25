// Package tools holds the messages of OpenSM, infiniband-diags and the firmware tools.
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

// OpenSM and the diagnostic tools both send MADs, and share these outcomes.

var noResponse = catalog.Register(finding.Kind{
	ID: "query-unanswered", Severity: finding.Warning, Affects: finding.Subnet,
	Title:  "a node on the fabric did not respond to a MAD",
	Why:    "The SM cannot configure or route to a node that does not respond. A few timeouts while a node reboots are normal.",
	Causes: []finding.Cause{hungNode, catalog.LossyPath, wrongMKey},
})

var queryRefused = catalog.Register(finding.Kind{
	ID: "query-refused", Severity: finding.Warning, Affects: finding.Subnet,
	Title:  "a node responded to a MAD with an error status",
	Why:    "The request and its response both arrived, so the path works.",
	Causes: []finding.Cause{unsupportedQuery, nodeFirmware},
})

var fabricLinkErrors = catalog.Register(finding.Kind{
	ID: "fabric-link-errors", Severity: finding.Warning, Affects: finding.Subnet,
	Title:  "a link on the fabric has had physical errors",
	Why:    "Each corrupted packet is retransmitted, which slows every job that uses the link. Counters accumulate from their last reset, so only an increase shows a current fault.",
	Causes: []finding.Cause{noisyLink, oldCounts},
})

var (
	hungNode = catalog.Cause("The node is hung or rebooting: its link is up, but its driver or firmware does not respond.",
		finding.Run("This lists each port's link partner. Check that node, and reboot it if it still does not respond. For a switch, that interrupts all traffic through it.",
			"sudo iblinkinfo"))
	hungNodeOnPath = catalog.Cause(hungNode.Text,
		finding.Run("Run this on the host that logged the error. It names the last switch on the path. The unresponsive node is cabled to the path's last port.",
			"sudo smpquery -D nodedesc DR_PATH"))
	wrongMKey = catalog.Cause("The node is protected by an M_Key that the sender does not have, so it ignores the request.",
		finding.Do("If the SM's log has Bad M_Key traps, set m_key in opensm.conf (or the tool's -y) to the node's key. Or power-cycle the node, which interrupts all traffic through it."))
	unsupportedQuery = catalog.Cause("This type of node does not support that attribute, or has no such port.",
		finding.Do("If only one model of device responds this way and traffic flows, no action is needed."))
	nodeFirmware = catalog.Cause("A bug in that node's firmware.",
		finding.Do("Compare its version with that of similar nodes that respond, and update it."))
	noisyLink = catalog.Cause("A bad, dirty or loose cable or optical module at that port.",
		finding.Run("Run this twice under load. If the counters increase, reseat the cable, then replace it.",
			"sudo ibqueryerrors --report-port"))
	oldCounts = catalog.Cause("The counts are old, from a reboot or from recabling.",
		finding.Do("If so, they do not increase, and no action is needed."))
	noSM = catalog.Cause("No subnet manager (SM) is running, or it is hung.",
		finding.Run("Check whether an SM responds.", "sudo ibdoctor sm"))
)

// directedRoute captures a path, the path to the last switch on it, and that switch's exit.
const directedRoute = `((?P<DR_PATH>0(?:,\d{1,3})*?),(?P<exit>\d{1,3})),?(?:[ )]|$)`

func describeRoute(group int) func(catalog.Match) string {
	return func(m catalog.Match) string {
		hops := strings.Count(m.Groups[group], ",")
		if hops == 1 {
			return "the path ends at the sender's link partner"
		}
		return fmt.Sprintf("the path lists the exit port at each of %d hops, so it ends at the link partner of port %s of the switch at %s",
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
		1: "the node does not support this MAD version", 2: "the node does not support the method",
		3: "the node does not support this attribute with this method",
		7: "a field or the modifier, such as a port number, has a bad value",
	}[status>>2&7]
	switch {
	case status&busy != 0:
		meaning = "the node was busy"
	case status&redirect != 0:
		meaning = "the node redirects the request"
	}
	return fmt.Sprintf("status 0x%x: %s", status, cmp.Or(meaning, "an error that is specific to the management class"))
}

// physicalCounters are the counters that indicate a bad cable, by their current names and those from before 2011.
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
