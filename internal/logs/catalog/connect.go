package catalog

import (
	"fmt"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// DescribeConnectEvent explains an RDMA CM event. The code is zero if the message gives none.
func DescribeConnectEvent(event string, code int) string {
	if event == "REJECTED" && code > 0 {
		return DescribeRejection(code)
	}
	return map[string]string{
		"ADDR_ERROR":  "the peer's IP address did not resolve: no response to ARP",
		"ROUTE_ERROR": "the address resolved, but no path to it was found",
		"REJECTED":    "the peer was reached, and rejected the connection",
		"UNREACHABLE": "there is a path, but the peer did not respond to the connection request",
	}[event]
}

// CausesOfConnectEvent ranks the causes of an RDMA CM event.
func CausesOfConnectEvent(event string, code int) []finding.Cause {
	switch event {
	case "ADDR_ERROR":
		return []finding.Cause{PeerUnreachable, NotAnRDMAAddress, NoPathRecord}
	case "ROUTE_ERROR":
		return []finding.Cause{NoPathRecord, PeerUnreachable}
	case "REJECTED":
		return CausesOfRejection(code)
	}
	return []finding.Cause{PeerUnreachable, LossyPath, WrongRoCEPath}
}

const (
	rejectedNoListener = 8
	rejectedByProgram  = 28
)

// rejections follows enum ib_cm_rej_reason, without the reasons for alternate paths and reliable datagrams.
var rejections = map[int]string{
	1: "the peer has no free queue pair", 3: "the peer is out of resources", 4: "the peer timed out",
	5: "the peer does not support the request", 6: "the peer does not know this connection",
	7:                  "the peer knows another instance of this connection",
	rejectedNoListener: "nothing listens on that port", 9: "the wrong transport type",
	10: "the peer still has a connection from before a restart", 12: "a GID that the peer does not have",
	13: "a LID that the peer does not have",
	14: "a bad service level", 15: "a bad traffic class", 16: "a bad hop limit", 17: "a bad packet rate",
	24: "a redirection to another port", 25: "a redirection to another port", 26: "an MTU that the peer cannot use",
	27: "more outstanding reads than the peer allows", rejectedByProgram: "the peer's application rejected the connection",
	29: "a bad retry count",
	30: "a connection id that is in use", 31: "an unknown version of the protocol", 32: "a bad flow label",
}

// DescribeRejection explains the reason in a CM REJ message.
func DescribeRejection(reason int) string {
	if meaning, ok := rejections[reason]; ok {
		return fmt.Sprintf("reason %d is: %s", reason, meaning)
	}
	return ""
}

// CausesOfRejection ranks the causes of a CM REJ message.
func CausesOfRejection(reason int) []finding.Cause {
	switch reason {
	case rejectedNoListener:
		return []finding.Cause{NotListening}
	case rejectedByProgram:
		return []finding.Cause{PeerRefuses}
	}
	return []finding.Cause{NotListening, PeerRefuses, MismatchedPeers}
}
