package explain

import "github.com/ibdoctor/ibdoctor/internal/finding"

// blockStorage is NVMe over fabrics, iSER and SRP. A flush only follows another error, or a disconnect.
var blockStorage = layer{
	name: "storage over RDMA", project: "Linux", kind: cardUser,
	speaker: `\bnvmet?_rdma: |\biser: |\bisert: |\bib_srpt?:? |\brpcrdma: |\bsvcrdma: |\bxprtrdma: `,
	entries: []entry{
		{
			role: aftermath, outcome: completionError, source: "drivers/infiniband/ulp/srp/ib_srp.c", unmistakable: true,
			pattern: `status WR flushed \((5)\)`, example: "scsi host7: ib_srp: failed RECV status WR flushed (5) for CQE 000000005b1a2c3d",
			decode: describeStatus(1), causes: causesOfStatus(1),
		},
		{
			role: trigger, outcome: completionError, source: "drivers/nvme/host/rdma.c", unmistakable: true,
			pattern: `for CQE \S+ failed with status [A-Za-z ]+\((\d{1,2})\)`,
			example: "nvme nvme1: SEND for CQE 0x000000005b1a2c3d failed with status transport retry counter exceeded (12)",
			decode:  describeStatus(1), causes: causesOfStatus(1),
		},
		{
			role: trigger, outcome: completionError, source: "drivers/infiniband/ulp/iser/iser_verbs.c",
			pattern: `fail(?:ure:|ed \w+ status) [A-Za-z ]+\((\d{1,2})\) (?:vend_err|for CQE)`,
			example: "iser: iser_err_comp: command failure: local protection error (4) vend_err 0x52",
			decode:  describeStatus(1), causes: causesOfStatus(1),
		},
		{
			outcome: operationFailed, source: "drivers/infiniband/ulp/isert/ib_isert.c",
			pattern: `rdma_create_qp failed|failed to create_qp`, example: "isert: isert_create_qp: rdma_create_qp failed for cma_id -12",
			title: "a storage target could not make a queue pair for a connection", why: "The initiator's login fails.",
			causes: because(cause("Its settings ask for a larger queue than this card allows.",
				finding.Run("Lower its queue size or its scatter-gather table (sg_tablesize) to within these.", "ibv_devinfo -v | grep -E 'max_qp_wr|max_sge'")), lowMemory),
		},
		{
			role: harmless, outcome: harmlessMessage, source: "drivers/infiniband/ulp/srpt/ib_srpt.c",
			pattern: `^MAD (?:agent )?registration failed`, example: "ib_srpt MAD registration failed for mlx5_2-1.",
			why: "The SRP target's module is often loaded by default, and cannot announce itself on a virtual function. That matters only if this port is to serve SRP.",
		},
		{
			outcome: connectFailed, source: "drivers/infiniband/ulp/srp/ib_srp.c",
			pattern: `Got failed path rec|Path resolution failed|Path record query failed`, example: "scsi host7: ib_srp: Got failed path rec status -110",
			causes: because(peerUnreachable, noPathRecord),
		},
		{
			outcome: connectFailed, source: "drivers/infiniband/ulp/srp/ib_srp.c",
			pattern: `REJ received|SRP LOGIN .*REJECTED`, example: "scsi host7: ib_srp: REJ received", causes: because(peerRefuses, notListening),
		},
		{
			outcome: connectFailed, source: "drivers/nvme/host/rdma.c", unmistakable: true,
			pattern: `nvme\d+: Connect rejected: status (\d{1,2})|nvme\d+: rdma connection establishment failed`,
			example: "nvme nvme1: Connect rejected: status 8 (invalid service ID).",
			decode:  func(m match) string { return describeRejection(m.decimal(1)) },
			causes: func(m match) []finding.Cause {
				if m.groups[1] == "" {
					return []finding.Cause{peerUnreachable, notListening, cardRefused}
				}
				return causesOfRejection(m.decimal(1))
			},
		},
	},
}

// storageScale has no entries, so that its errors are at least shown.
var storageScale = layer{name: "GPFS", kind: tool, speaker: `\[E\] VERBS `, complaint: `.`}
