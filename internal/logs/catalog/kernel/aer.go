package kernel

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
)

// An aerBit is one bit of the status registers of Advanced Error Reporting.
type aerBit struct {
	corrected     bool
	position      int
	name, oldName string
	meaning       string
	causes        []finding.Cause
}

var (
	unexpectedAccess = catalog.Cause("Software accessed the device during a reset, or requested a feature that it lacks.",
		finding.Do("Check what ran at that time, such as a firmware tool, a starting guest or a loading driver."))

	signalFaults   = []finding.Cause{catalog.PoorSignal, catalog.PowerSaving}
	protocolFaults = []finding.Cause{catalog.BadPCIeSetting, catalog.PoorSignal, catalog.FirmwareBug}
)

// aerBits follows aer_correctable_error_string and aer_uncorrectable_error_string in aer.c.
var aerBits = []aerBit{
	{true, 0, "RxErr", "Receiver Error", "bits were damaged on the wire", signalFaults},
	{true, 6, "BadTLP", "Bad TLP", "a packet had a bad checksum, and was sent again", signalFaults},
	{true, 7, "BadDLLP", "Bad DLLP", "a control packet had a bad checksum", signalFaults},
	{true, 8, "Rollover", "RELAY_NUM Rollover", "a packet was sent again so often that the link retrained", signalFaults},
	{true, 12, "Timeout", "Replay Timer Timeout", "a packet was not acknowledged in time, and was sent again", signalFaults},
	{true, 13, "NonFatalErr", "Advisory Non-Fatal", "an advisory error that the other end handles", []finding.Cause{unexpectedAccess}},
	{true, 14, "CorrIntErr", "Corrected Internal Error", "the device corrected an error inside itself",
		[]finding.Cause{catalog.FirmwareBug, catalog.FaultyHCA}},
	{true, 15, "HeaderOF", "Header Log Overflow", "more errors occurred than could be logged", nil},

	{false, 0, "Undefined", "Undefined", "formerly an error in the link's training", signalFaults},
	{false, 4, "DLP", "Data Link Protocol", "the link's acknowledgements were out of order", signalFaults},
	{false, 5, "SDES", "Surprise Down Error", "the link went down without warning",
		[]finding.Cause{catalog.DroppedOffBus, catalog.Overheating}},
	{false, 12, "TLP", "Poisoned TLP", "a packet was marked as corrupt by its sender",
		[]finding.Cause{catalog.FaultyHCA, catalog.PoorSignal}},
	{false, 13, "FCP", "Flow Control Protocol", "the two ends disagree about credits", protocolFaults},
	{false, 14, "CmpltTO", "Completion Timeout", "a read request got no completion",
		[]finding.Cause{catalog.FirmwareBug, catalog.DroppedOffBus, catalog.BlockedPeerDMA}},
	{false, 15, "CmpltAbrt", "Completer Abort", "the target aborted a request", []finding.Cause{catalog.BlockedDMA, unexpectedAccess}},
	{false, 16, "UnxCmplt", "Unexpected Completion", "a completion arrived that matches no request", protocolFaults},
	{false, 17, "RxOF", "Receiver Overflow", "the sender overflowed the receive buffer", protocolFaults},
	{false, 18, "MalfTLP", "Malformed TLP", "a malformed packet, such as one larger than the port's maximum payload", protocolFaults},
	{false, 19, "ECRC", "ECRC", "a packet's end-to-end checksum was wrong", []finding.Cause{catalog.PoorSignal, catalog.BadPCIeSetting}},
	{false, 20, "UnsupReq", "Unsupported Request", "the target does not support the request",
		[]finding.Cause{unexpectedAccess, catalog.BlockedDMA}},
	{false, 21, "ACSViol", "ACS Violation", "access control blocked a request between two devices",
		[]finding.Cause{catalog.BlockedPeerDMA}},
	{false, 22, "UncorrIntErr", "Uncorrectable Internal Error", "an error inside the device",
		[]finding.Cause{catalog.FirmwareBug, catalog.FaultyHCA}},
	{false, 23, "BlockedTLP", "MC Blocked TLP", "a PCIe multicast packet was blocked", protocolFaults},
	{false, 24, "AtomicOpBlocked", "AtomicOp Egress Blocked", "a port does not pass atomic operations",
		[]finding.Cause{catalog.BadPCIeSetting}},
	{false, 25, "TLPBlockedErr", "TLP Prefix Blocked Error", "a port does not pass a packet's prefix",
		[]finding.Cause{catalog.BadPCIeSetting}},
	{false, 26, "PoisonTLPBlocked", "PoisonTLPBlocked", "a port stopped a packet that was marked as corrupt",
		[]finding.Cause{catalog.FaultyHCA, catalog.PoorSignal}},
	{false, 27, "DMWrReqBlocked", "DMWrReqBlocked", "a port does not pass deferrable writes", []finding.Cause{catalog.BadPCIeSetting}},
	{false, 28, "IDECheck", "IDECheck", "an encrypted packet failed its check", protocolFaults},
	{false, 29, "MisIDETLP", "MisIDETLP", "an encrypted packet was misrouted", protocolFaults},
	{false, 30, "PCRC_CHECK", "PCRC_CHECK", "a decrypted packet's checksum was wrong", protocolFaults},
	{false, 31, "TLPXlatBlocked", "TLPXlatBlocked", "a port could not translate a packet for the next link", protocolFaults},
}

func aerBitsIn(status int, corrected bool) []aerBit {
	return slices.DeleteFunc(slices.Clone(aerBits), func(b aerBit) bool { return b.corrected != corrected || status>>b.position&1 == 0 })
}

func unmaskedBits(m catalog.Match) []aerBit {
	return aerBitsIn(m.Hex(1)&^m.Hex(2), m.Corrected.Or(false))
}

// aerBitNamed reads a position in group 1, and a name in group 2. The name identifies the register.
func aerBitNamed(m catalog.Match) []aerBit {
	for _, b := range aerBits {
		if b.position == m.Decimal(1) && (strings.HasPrefix(m.Groups[2], b.name) || strings.HasPrefix(m.Groups[2], b.oldName)) {
			return []aerBit{b}
		}
	}
	return nil
}

func describeBits(bits []aerBit) string {
	var clauses []string
	for _, b := range bits {
		clauses = append(clauses, fmt.Sprintf("bit %d is %s (%s)", b.position, b.name, b.meaning))
	}
	return strings.Join(clauses, "; ")
}

func causesOfBits(bits []aerBit) []finding.Cause {
	var causes []finding.Cause
	for _, b := range bits {
		causes = append(causes, b.causes...)
	}
	return causes
}

// onlyUnsupportedRequests is true of non-fatal Unsupported Request errors, which any tool that probes the bus can cause.
func onlyUnsupportedRequests(text, decoded string) bool {
	unsupported := strings.Count(decoded, " is UnsupReq")
	return unsupported > 0 && unsupported == strings.Count(decoded, "bit ") && !strings.Contains(text, "(Fatal)")
}

func aerPhrases() []string {
	var names []string
	for _, bit := range aerBits {
		names = append(names, bit.name, bit.oldName)
	}
	return names
}
