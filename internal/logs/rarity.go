package logs

import (
	"math"
	"sync"
)

// This file guesses which part of a keyword is rarest in logs. Only the speed of a search depends on it.

// byteRanks orders bytes by how common they are in logs. Capitals and the rest are rarest.
var byteRanks = func() (ranks [256]uint8) {
	for rank, b := range []byte("zqjx_wvykbfg-/[]=hmp.ucdl:987654321snraoit0e ") {
		ranks[b] = uint8(rank + 1)
	}
	return ranks
}()

// commonText has the words that fill a server's syslog: those of systemd, sshd, cron, Slurm, audit, the firewall and the kernel.
const commonText = `systemd[1]: Starting Started Stopping Stopped Finished Reached target Created slice Removed session Session of User ` +
	`user.service.mount.scope.socket: Deactivated successfully. Succeeded. Consumed CPU time run-user systemd-logind: New session logged out ` +
	`sshd: Accepted publickey for user from port ssh2: RSA SHA256: pam_unix(sshd:session): session opened for user root by (uid=0) ` +
	`session closed for Disconnected from Received disconnect Connection closed by CRON: (root) CMD (/usr/lib/bin/sbin/var/log/etc >/dev/null ` +
	`slurmd: launch task request from UID: GID: HOST: PORT: slurmstepd: task/cgroup: _initialize: job: alloc mem.limit memory done with ` +
	`kernel: audit: type= apparmor="DENIED" operation="open" profile= name= pid= comm= requested_mask ` +
	`[UFW BLOCK] IN= OUT= SRC= DST= LEN= TTL= PROTO=TCP mounted filesystem with ordered data mode device entered state nvme0n1 ` +
	`level=info level=error caller= msg="collector duration_seconds container NetworkManager: <info> Selected source Applied ` +
	`status=sent relay= delay= server client process version available completed for added to changed to used by failed to connected `

var commonGrams = sync.OnceValue(func() *[1 << hashBits / 8]uint8 {
	var set [1 << hashBits / 8]uint8
	for text := []byte(commonText); len(text) >= gramSize; text = text[1:] {
		hash := gramOf(text).hash()
		set[hash/8] |= 1 << (hash % 8)
	}
	return &set
})

// rarestAt returns the position of the five bytes of a keyword that are likely to be the rarest in logs.
func rarestAt(text string) (rarest int) {
	const ofCommonGram = 1000
	common, least := commonGrams(), math.MaxInt
	var g gram
	var ranks, before int // of the five bytes that end here, and of their first gram
	for end := range len(text) {
		g = g>>8 | gram(text[end])<<24
		ranks += int(byteRanks[text[end]])
		hash := g.hash()
		second := int(common[hash/8] >> (hash % 8) & 1)
		if at := end - gramSize; at >= 0 {
			frequency := ranks
			if text[at+2] == ' ' { // both grams then span two words, which seldom meet by chance
				frequency /= 2
			}
			if frequency += (before + second) * ofCommonGram; frequency < least {
				rarest, least = at, frequency
			}
			ranks -= int(byteRanks[text[at]])
		}
		before = second
	}
	return rarest
}
