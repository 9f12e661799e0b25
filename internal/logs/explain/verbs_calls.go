package explain

import (
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// failedCall follows a verb's name, and ends in the reason if there is one.
const failedCall = `(?: ?\(.*\))?:? failed(?P<reason>.*)`

// A verb is a family of calls to libibverbs, known by part of their names.
type verb struct {
	part, purpose string
	causes        map[syscall.Errno][]finding.Cause // zero stands for any other
}

var (
	noRoom     = []finding.Cause{lockedMemory, cardExhausted}
	makesQueue = map[syscall.Errno][]finding.Cause{
		0:              {lockedMemory, cardExhausted, cardRefused},
		syscall.ENOMEM: noRoom, syscall.EAGAIN: noRoom,
		syscall.EINVAL: {cardRefused, mixedLibraries}, syscall.EOPNOTSUPP: {cardRefused, mixedLibraries},
	}
	namesPeer = map[syscall.Errno][]finding.Cause{
		0:                 {mixedLinkLayers, wrongRoCEPath, cardRefused},
		syscall.ETIMEDOUT: {wrongRoCEPath, mixedLinkLayers}, syscall.ENETUNREACH: {wrongRoCEPath, mixedLinkLayers},
		syscall.ENODEV: {wrongRoCEPath}, syscall.ENODATA: {wrongRoCEPath},
	}
	pinsMemory = map[syscall.Errno][]finding.Cause{
		0:              {lockedMemory, noGPUDirect, cardExhausted},
		syscall.ENOMEM: noRoom, syscall.EAGAIN: noRoom, syscall.EPERM: {lockedMemory},
		syscall.EFAULT: {noGPUDirect, unpinnable},
		syscall.EINVAL: {noGPUDirect, unpinnable, cardRefused}, syscall.EOPNOTSUPP: {noGPUDirect, unpinnable},
	}
)

var verbs = []verb{
	{"reg_", "registers memory, which pins it and gives the card a key to it", pinsMemory},
	{"create_cq", "makes a completion queue in pinned memory", makesQueue},
	{"create_qp", "makes a queue pair in pinned memory", makesQueue},
	{"create_srq", "makes a shared receive queue in pinned memory", makesQueue},
	{"obj_create", "has the firmware make a queue or a key", makesQueue},
	{"alloc_uar", "maps a doorbell page of the card", map[syscall.Errno][]finding.Cause{0: {cardExhausted, cardRefused}}},
	{"alloc_pd", "makes a protection domain", map[syscall.Errno][]finding.Cause{0: {cardExhausted, cardRefused}}},
	{"modify_qp", "points a queue pair at its peer, and on RoCE looks up the route to it", namesPeer},
	{"qp_modify", "points a queue pair at its peer, and on RoCE looks up the route to it", namesPeer},
	{"create_ah", "makes an address for a peer, and on RoCE looks up the route to it", namesPeer},
	{"devx_", "goes straight to the firmware (DevX), which the kernel's driver must offer", map[syscall.Errno][]finding.Cause{0: {mixedLibraries, cardRefused}}},
	{"post_", "queues a request", map[syscall.Errno][]finding.Cause{0: {programBug, earlierError}}},
}

func verbNamed(name string) verb {
	if at := slices.IndexFunc(verbs, func(v verb) bool { return strings.Contains(name, v.part) }); at >= 0 && !strings.Contains(name, "dereg") {
		return verbs[at]
	}
	return verb{causes: map[syscall.Errno][]finding.Cause{0: {cardRefused, mixedLibraries}}}
}

func (v verb) causesOf(reason string) []finding.Cause {
	errno := errnoWorded(reason)
	if errno == syscall.EIO {
		return []finding.Cause{cardWasReset}
	}
	if causes, ok := v.causes[errno]; ok {
		return causes
	}
	return v.causes[0]
}

// describeCall and causesOfCall read a match whose groups are a verb's name and the reason.
func describeCall(m match) string {
	var clauses []string
	name, reason := callIn(m)
	if purpose := verbNamed(name).purpose; purpose != "" {
		clauses = append(clauses, "this call "+purpose)
	}
	if errno := errnoWorded(reason); errno != 0 {
		clauses = append(clauses, "the error is "+nameErrno(errno))
	}
	return strings.Join(clauses, "; ")
}

func causesOfCall(m match) []finding.Cause {
	name, reason := callIn(m)
	return verbNamed(name).causesOf(reason)
}

// callIn finds the pair of groups of the alternative that matched.
func callIn(m match) (name, reason string) {
	if len(m.groups) > 4 && m.groups[1] == "" {
		return m.groups[3], m.groups[4]
	}
	return m.groups[1], m.groups[2]
}

// errnoWorded finds the errno that strerror has put into words, or else zero.
func errnoWorded(text string) (found syscall.Errno) {
	text = strings.ToLower(text)
	for errno := syscall.EPERM; errno <= syscall.EREMOTEIO; errno++ {
		// "No such device" is the start of "no such device or address".
		if strings.Contains(text, strings.ToLower(errno.Error())) && (found == 0 || len(errno.Error()) > len(found.Error())) {
			found = errno
		}
	}
	return found
}

// causesOfOpening ranks by the reason in a match's last group.
func causesOfOpening(m match) []finding.Cause {
	switch errnoWorded(m.groups[len(m.groups)-1]) {
	case syscall.EACCES, syscall.EPERM, syscall.ENOENT:
		return []finding.Cause{hiddenDevice}
	case syscall.ENOMEM, syscall.EAGAIN:
		return noRoom
	case syscall.EIO:
		return []finding.Cause{cardWasReset}
	default:
		return []finding.Cause{hiddenDevice, mixedLibraries, cardRefused}
	}
}

// describeStatus and causesOfStatus read a completion's status, in decimal, from a group.
func describeStatus(group int) func(match) string {
	return func(m match) string {
		return fmt.Sprintf("status %d is %s", m.decimal(group), wcStatus(m.decimal(group)))
	}
}

func causesOfStatus(group int) func(match) []finding.Cause {
	return func(m match) []finding.Cause { return wcStatus(m.decimal(group)).causes }
}

// statusWords follows ibv_wc_status_str.
var statusWords = []string{
	"success", "local length error", "local QP operation error", "local EE context operation error", "local protection error",
	"Work Request Flushed Error", "memory management operation error", "bad response error", "local access error",
	"remote invalid request error", "remote access error", "remote operation error", "transport retry counter exceeded",
	"RNR retry counter exceeded", "local RDD violation error", "remote invalid RD request", "aborted error",
	"invalid EE context number", "invalid EE context state", "fatal error", "response timeout error", "general error",
}

func statusWorded(text string) completion {
	return wcStatus(slices.IndexFunc(statusWords, func(words string) bool { return strings.HasPrefix(text, words) }))
}

// describeVendorSyndrome gives both spellings, since some libraries print it in decimal and others in hex.
// The vendor publishes no table; UCX's ib_mlx5.h names two.
func describeVendorSyndrome(syndrome int) string {
	meaning, known := map[int]string{0x93: "a page fault in on-demand paging", 0x99: "a packet out of sequence"}[syndrome]
	switch {
	case syndrome == 0:
		return ""
	case !known:
		meaning = "a detail that only the vendor can look up"
	}
	return fmt.Sprintf("the vendor syndrome is 0x%x (%d), %s", syndrome, syndrome, meaning)
}

// The asynchronous events, as ibv_event_type_str words them.
const (
	portLost     = `port error`
	deviceFailed = `local catastrophic error`
	queueFailed  = `CQ error|local work queue catastrophic error|invalid request local work queue error|` +
		`local access violation work queue error|SRQ catastrophic error|WQ fatal`
	subnetChanged = `port active|client reregistration|SM change|LID change|P_Key change|GID table change|communication established|` +
		`SRQ limit reached|last WQE reached|send queue drained|path migrated`
)

// asyncEvents gives a library's entries for them. Its words before the event differ, and the events do not.
func asyncEvents(before pattern, source, example string) []entry {
	return []entry{
		{
			role: trigger, outcome: portEvent, source: source, unmistakable: true,
			pattern: before + `(` + portLost + `)`, example: example + portLost,
			decode: says("that is IBV_EVENT_PORT_ERR: the link left the Active state"),
		},
		{
			role: trigger, outcome: deviceUnusable, source: source, unmistakable: true,
			pattern: before + `(` + deviceFailed + `)`, example: example + deviceFailed,
			title:  "the card failed under a running program",
			why:    "Every queue on it is lost, and each program has to open it anew.",
			decode: says("that is IBV_EVENT_DEVICE_FATAL"), causes: because(cardWasReset),
		},
		{
			role: trigger, outcome: completionError, source: source, unmistakable: true,
			pattern: before + `(` + queueFailed + `)`, example: example + "local access violation work queue error",
			title: "the card stopped one of the program's queues",
			why:   "This side had no request to fail, as when it is the target of a bad one. The peer's log has the matching completion error.",
			causes: func(m match) []finding.Cause {
				if strings.Contains(m.groups[0], "access violation") {
					return []finding.Cause{staleMemory, blockedPeerDMA}
				}
				return []finding.Cause{programBug, blockedPeerDMA, unequalPeers}
			},
		},
		{
			outcome: harmlessMessage, source: source, unmistakable: true,
			pattern: before + `(` + subnetChanged + `)`, example: example + "client reregistration",
			why: "The port came up, or the subnet manager or an address changed. That is harmless unless errors follow it.",
		},
	}
}
