// Package storage holds the messages of file systems and block devices that use RDMA.
package storage

import (
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
)

// Block is NVMe over fabrics, iSER and SRP. A flush only follows another error, or a disconnect.
var Block = catalog.Layer{
	Name: "storage over RDMA", Project: "Linux", Class: catalog.UpperLayer, Topic: logs.Storage,
	Keywords: []string{"rpcrdma", "svcrdma", "xprtrdma", "nvme_rdma", "nvmet_rdma", "iser:", "isert", "for CQE", "Connect rejected"},
	Prefix:   `\bnvmet?_rdma: |\biser: |\bisert: |\bib_srpt?:? |\brpcrdma: |\bsvcrdma: |\bxprtrdma: `,
	Entries: []catalog.Entry{
		{
			Role: catalog.Consequence, Outcome: catalog.CompletionError, Source: "drivers/infiniband/ulp/srp/ib_srp.c",
			PrefixOptional: true,
			Pattern:        `status WR flushed \((5)\)`,
			Example:        "scsi host7: ib_srp: failed RECV status WR flushed (5) for CQE 000000005b1a2c3d",
			Decode:         catalog.DescribeStatus(1), Causes: catalog.CausesOfStatus(1),
		},
		{
			Role: catalog.Opens, Outcome: catalog.CompletionError, Source: "drivers/nvme/host/rdma.c", PrefixOptional: true,
			Pattern: `for CQE \S+ failed with status [A-Za-z ]+\((\d{1,2})\)`,
			Example: "nvme nvme1: SEND for CQE 0x000000005b1a2c3d failed with status transport retry counter exceeded (12)",
			Decode:  catalog.DescribeStatus(1), Causes: catalog.CausesOfStatus(1),
		},
		catalog.FailedCompletion.For("drivers/infiniband/ulp/iser/iser_verbs.c",
			`fail(?:ure:|ed \w+ status) [A-Za-z ]+\((\d{1,2})\) (?:vend_err|for CQE)`,
			"iser: iser_err_comp: command failure: local protection error (4) vend_err 0x52"),
		{
			Outcome: catalog.OperationFailed, Source: "drivers/infiniband/ulp/isert/ib_isert.c",
			Pattern: `rdma_create_qp failed|failed to create_qp`,
			Example: "isert: isert_create_qp: rdma_create_qp failed for cma_id -12",
			Title:   "a storage target could not create a queue pair for a connection", Why: "The initiator's login fails.",
			Causes: catalog.Because(catalog.Cause("Its settings request a larger queue than this HCA allows.",
				finding.Run("Reduce its queue size or its scatter-gather table (sg_tablesize) to fit these limits.",
					"ibv_devinfo -v | grep -E 'max_qp_wr|max_sge'")), catalog.LowMemory),
		},
		{
			Role: catalog.Standalone, Outcome: catalog.HarmlessMessage, Source: "drivers/infiniband/ulp/srpt/ib_srpt.c",
			Pattern: `^MAD (?:agent )?registration failed`, Example: "ib_srpt MAD registration failed for mlx5_2-1.",
			Why: "The SRP target module is often loaded by default, and cannot register its MAD agent on a VF. That matters only if this port should serve SRP.",
		},
		{
			Outcome: catalog.ConnectFailed, Source: "drivers/infiniband/ulp/srp/ib_srp.c",
			Pattern: `Got failed path rec|Path resolution failed|Path record query failed`,
			Example: "scsi host7: ib_srp: Got failed path rec status -110",
			Causes:  catalog.Because(catalog.PeerUnreachable, catalog.NoPathRecord),
		},
		{
			Outcome: catalog.ConnectFailed, Source: "drivers/infiniband/ulp/srp/ib_srp.c",
			Pattern: `REJ received|SRP LOGIN .*REJECTED`, Example: "scsi host7: ib_srp: REJ received",
			Causes: catalog.Because(catalog.PeerRefuses, catalog.NotListening),
		},
		{
			Outcome: catalog.ConnectFailed, Source: "drivers/nvme/host/rdma.c", PrefixOptional: true,
			Pattern: `nvme\d+: Connect rejected: status (\d{1,2})|nvme\d+: rdma connection establishment failed`,
			Example: "nvme nvme1: Connect rejected: status 8 (invalid service ID).",
			Decode:  func(m catalog.Match) string { return catalog.DescribeRejection(m.Decimal(1)) },
			Causes: func(m catalog.Match) []finding.Cause {
				if m.Groups[1] == "" {
					return []finding.Cause{catalog.PeerUnreachable, catalog.NotListening, catalog.HCARejected}
				}
				return catalog.CausesOfRejection(m.Decimal(1))
			},
		},
	},
}

// GPFS has no entries. It exists so that the errors of GPFS are at least shown.
var GPFS = catalog.Layer{Name: "GPFS", Class: catalog.Tool, Prefix: `\[E\] VERBS `, Errors: `.`}
