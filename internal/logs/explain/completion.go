package explain

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

var completionError = register(finding.Kind{
	ID: "completion-error", Severity: finding.Warning, Affects: finding.Host,
	Title:  "an RDMA operation ended in an error",
	Why:    "The card stops a queue pair at its first error, and flushes all that was queued behind it. Only that first status tells the cause.",
	Causes: []finding.Cause{peerEnded, lossyPath, programBug},
})

// A completion is how a work request ended.
type completion struct {
	name, meaning string
	syndrome      int // as mlx4 and mlx5 write it in a queue entry; zero if they never do
	causes        []finding.Cause
}

func (c completion) String() string { return fmt.Sprintf("%s (%s)", c.name, c.meaning) }

var (
	peerEnded = cause("The peer's process ended, or its host went down, and this side only noticed.",
		finding.Do("Look on the peer for an earlier error, a crash or an out-of-memory kill."))
	lossyPath = cause("A link on the way flaps or loses packets: a bad cable or module, at either end or between switches.",
		finding.Run("Run this twice, and look for counters that grow.", "sudo ibqueryerrors"))
	wrongRoCEPath = cause("On RoCE: the GID in use cannot reach the peer, or the MTU or flow control differs on the way.",
		finding.Run("Use the index of the routable RoCE v2 GID on both hosts, and test the pair with ib_write_bw -x INDEX, which fills their links while it runs.", "ibv_devinfo -v | grep GID"))
	shortPatience = cause("Congestion delayed the answer for longer than the queue pair waits.",
		finding.Do("If only large jobs fail, and with ever different peers, raise the transport's timeout."))
	blockedPeerDMA = cause("With GPUDirect: PCIe ACS or the IOMMU blocks traffic between the card and the GPU.",
		finding.Run("See whether ACS redirects it. If so, turn ACS off in the BIOS, which ends the isolation of devices that guests use, and boot with iommu=pt. "+keepBootOption, "sudo ibdoctor pci"))
	staleMemory = cause("The memory was freed or deregistered while in use, or its key, range or access rights are wrong.",
		finding.Do("If ib_write_bw works between the same hosts, it is the program: turn its registration cache off, and try again."))
	programBug = cause("The program, or the kernel module that owns the queue, posted a request that the queue does not allow.",
		finding.Do("If ib_write_bw works between the same hosts, the fabric carries traffic: try another version of that software."))
	unequalPeers = cause("The two ends disagree on buffer sizes, the MTU or the access that is allowed.",
		finding.Do("Compare the software's versions and settings, and the active MTU, on both hosts."))
	slowReceiver = cause("The receiving program fell behind or hangs, and posted no buffer in time.",
		finding.Do("Look at the peer's load and at what its process is waiting for."))
	earlierError = cause("An earlier error, or an orderly disconnect, stopped the queue pair.",
		finding.Do("Find the first error, on this host or on its peer."))
)

// completions follows enum ib_wc_status, and *_CQE_SYNDROME_* in include/linux/mlx4/cq.h and mlx5/cq.h.
var completions = []completion{
	{"SUCCESS", "no error", 0, nil},
	{"LOC_LEN_ERR", "local length error: a message is longer than its buffer or than the port allows", 0x01, []finding.Cause{unequalPeers, programBug}},
	{"LOC_QP_OP_ERR", "local queue pair error: the request is malformed", 0x02, []finding.Cause{programBug, firmwareBug}},
	{"LOC_EEC_OP_ERR", "local error in a reliable datagram context", 0, []finding.Cause{programBug}},
	{"LOC_PROT_ERR", "local protection error: the card could not use a buffer on this host", 0x04, []finding.Cause{blockedPeerDMA, staleMemory}},
	{"WR_FLUSH_ERR", "flushed: the queue pair had already stopped", 0x05, []finding.Cause{earlierError}},
	{"MW_BIND_ERR", "a memory window or region could not be bound", 0x06, []finding.Cause{programBug, staleMemory}},
	{"BAD_RESP_ERR", "the peer's response made no sense", 0x10, []finding.Cause{unequalPeers, firmwareBug}},
	{"LOC_ACCESS_ERR", "local access error: the peer wrote to memory that it may not", 0x11, []finding.Cause{staleMemory}},
	{"REM_INV_REQ_ERR", "remote invalid request: the peer's queue does not allow it, or its buffer is too short", 0x12, []finding.Cause{unequalPeers, programBug}},
	{"REM_ACCESS_ERR", "remote access error: the peer refused the memory key or the range", 0x13, []finding.Cause{staleMemory, peerEnded, blockedPeerDMA}},
	{"REM_OP_ERR", "remote operation error: the peer's card could not carry it out", 0x14, []finding.Cause{peerEnded, blockedPeerDMA, staleMemory}},
	{"RETRY_EXC_ERR", "retry count exceeded: the peer did not answer, and no acknowledgement came", 0x15, []finding.Cause{peerEnded, lossyPath, wrongRoCEPath, shortPatience}},
	{"RNR_RETRY_EXC_ERR", "receiver not ready: the peer answers, but has no receive buffer", 0x16, []finding.Cause{slowReceiver}},
	{"LOC_RDD_VIOL_ERR", "the queue pair is in another reliable datagram domain", 0, []finding.Cause{programBug}},
	{"REM_INV_RD_REQ_ERR", "the peer refused a reliable datagram", 0, []finding.Cause{programBug}},
	{"REM_ABORT_ERR", "the peer aborted the operation", 0x22, []finding.Cause{peerEnded}},
	{"INV_EECN_ERR", "no such reliable datagram context", 0, []finding.Cause{programBug}},
	{"INV_EEC_STATE_ERR", "a reliable datagram context is in the wrong state", 0, []finding.Cause{programBug}},
	{"FATAL_ERR", "the card has failed", 0, []finding.Cause{firmwareBug, badSlot}},
	{"RESP_TIMEOUT_ERR", "no response came in time", 0, []finding.Cause{peerEnded, lossyPath}},
	{"GENERAL_ERR", "an error that has no status of its own", 0, []finding.Cause{firmwareBug, programBug}},
}

// wcStatus looks up the status that verbs give a program.
func wcStatus(status int) completion {
	if status < 0 || status >= len(completions) {
		return completion{name: fmt.Sprint(status), meaning: "an unknown status"}
	}
	return completions[status]
}

// cqeSyndrome looks up the card's own number for a status.
func cqeSyndrome(syndrome int) completion {
	at := slices.IndexFunc(completions, func(c completion) bool { return c.syndrome == syndrome })
	if at <= 0 {
		return completion{name: fmt.Sprintf("0x%x", syndrome), meaning: "an unknown syndrome"}
	}
	return completions[at]
}

var hexDump = lazy.Compile(`(?:\b[0-9a-f]{2}(?:[0-9a-f]{6})?\b ?){16,}`)

var dumpOffsets = lazy.Compile(`(?:cqe_dump: )?\b000000[0-3]0: `)

// decodeCQE reads the dump, in bytes or in words, of an mlx5 error queue entry
// (struct mlx5_err_cqe). It reports false if the text has no whole one.
func decodeCQE(text string) (completion, bool) {
	const size, syndromeAt = 64, 55
	dump := hexDump().FindString(dumpOffsets().ReplaceAllString(strings.Join(strings.Fields(text), " "), ""))
	entry, err := hex.DecodeString(strings.ReplaceAll(dump, " ", ""))
	if err != nil || len(entry) < size {
		return completion{}, false
	}
	return cqeSyndrome(int(entry[syndromeAt])), true
}
