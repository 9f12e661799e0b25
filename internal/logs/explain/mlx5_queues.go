package explain

import "github.com/ibdoctor/ibdoctor/internal/finding"

// mlx5Queues are the messages about queues and memory regions, of RDMA and of Ethernet.
var mlx5Queues = []entry{
	{
		role: trigger, outcome: completionError,
		pattern: `WC error: (\d{1,3}), [Mm]essage`,
		source:  inMlx5IB + "cq.c",
		example: "infiniband mlx5_0: dump_cqe:273:(pid 0): WC error: 10, Message: remote access error",
		decode:  func(m match) string { return "that is " + wcStatus(m.decimal(1)).String() },
		causes:  func(m match) []finding.Cause { return wcStatus(m.decimal(1)).causes },
	},
	{
		outcome: completionError, unmistakable: true,
		pattern: `Error CQE: at |dump error cqe(?:.*\b(?:[0-9a-f]{6}|30:(?: \w\w){7} )([0-9a-f]{2})(?: [0-9a-f]{8} [0-9a-f]{8}|(?: \w\w){8})$)?`,
		source:  inMlx5IB + "cq.c",
		example: "infiniband mlx5_0: dump_cqe:272:(pid 0): dump error cqe",
		decode: func(m match) string {
			if ended, ok := decodeCQE(m.body); ok {
				return "its syndrome is " + ended.String()
			}
			return "the status is in the four lines of numbers that follow it"
		},
		causes: func(m match) []finding.Cause {
			ended, _ := decodeCQE(m.body)
			return ended.causes
		},
	},
	{
		role: trigger, outcome: completionError, unmistakable: true,
		pattern: `(?P<subject>[\w.-]+)/\d+: QP \d+ error: ([a-zA-Z ]+) \(0x\w+ 0x\w+ 0x\w+\)`,
		source:  inMlx5IB + "qp.c",
		example: "mlx5_0/1: QP 2241 error: local protection error (0x51 0x0 0x93)",
		decode:  says("the card has stopped this queue pair"),
		causes:  because(programBug, staleMemory, firmwareBug),
	},
	{
		role: trigger, outcome: completionError,
		pattern: `Error cqe on cqn .*?, syndrome ` + hexNumber,
		source:  inMlx5 + "en/txrx.h",
		example: "mlx5_core 0000:3b:00.0 ens1f0: Error cqe on cqn 0x41f, ci 0x2e, qn 0x1a2, opcode 0xd, syndrome 0x4, vendor syndrome 0x51",
		title:   ethernetCompletion, why: ethernetRecovers,
		decode: func(m match) string { return "the syndrome is " + cqeSyndrome(m.hex(1)).String() },
		causes: because(blockedDMA, driverBug, firmwareBug),
	},
	{
		outcome: completionError,
		pattern: `ERR CQE on (?:SQ|RQ|ICOSQ)|mlx5e_cq_error_event`,
		source:  inMlx5 + "en/reporter_tx.c",
		example: "mlx5_core 0000:3b:00.0 ens1f0: ERR CQE on SQ: 0x1a2",
		title:   ethernetCompletion, why: ethernetRecovers,
		causes: because(blockedDMA, driverBug, firmwareBug),
	},
	{
		outcome: completionError,
		pattern: `CQ error on CQN 0x\w+, syndrome? ` + hexNumber,
		source:  inMlx5 + "eq.c",
		example: "cq_err_event_notifier:538:(pid 0): CQ error on CQN 0x4a2, syndrome 0x1",
		title:   queueBroke, why: queueStops,
		decode: func(m match) string { return map[int]string{1: queueOverran, 2: queueUnreachable}[m.hex(1)] },
		causes: func(m match) []finding.Cause {
			if m.hex(1) == 1 {
				return []finding.Cause{shortQueue}
			}
			return []finding.Cause{staleMemory, blockedDMA}
		},
	},
	{
		outcome: completionError,
		pattern: `Got SIGERR on key`,
		source:  inMlx5IB + "cq.c",
		example: "infiniband mlx5_0: mlx5_poll_one:540:(pid 0): CQN: 0x4a2 Got SIGERR on key: 0x1200 err_type 0 err_offset 200 expected 1a actual 2b",
		title:   "data failed its integrity check (T10-PI) on the way to or from storage",
		causes:  because(corruptBlock),
	},
	{
		outcome: transmitStalled, learn: isStalled,
		pattern: `NETDEV WATCHDOG: |TX timeout (?:detected|on queue)|RX timeout on channel|Failed to get min RX wqes|Wait for (?:ICO)?SQ 0x\w+ flush timeout|EQ 0x\w+: Cons = |recovering from a tx_timeout`,
		source:  inMlx5 + "en_main.c",
		example: "mlx5_core 0000:3b:00.0 ens1f0: TX timeout detected",
	},
	{
		outcome: transmitStalled, decisive: true,
		pattern: `Recovered \d+ eqes on EQ`,
		source:  inMlx5 + "en/health.c",
		example: "mlx5_core 0000:3b:00.0 ens1f0: Recovered 1 eqes on EQ 0x8",
		decode:  says("the card had finished its work, and the interrupt was lost"),
		causes:  because(starvedInterrupts, firmwareBug),
	},
	{
		outcome: operationFailed,
		pattern: `async reg mr failed|create mkey failed|add keys command failed|mr cache init failed|failed to create mkey cache|Failed to register MKEY|command failed order`,
		source:  inMlx5IB + "mr.c",
		example: "infiniband mlx5_0: create_mkey_callback:131:(pid 0): async reg mr failed. status -12",
		title:   "the driver could not register memory",
		why:     "RDMA can only use a memory region that has a key on the card, so the program that asked for one fails or stalls.",
	},
	{
		outcome: operationFailed,
		pattern: `reg umr failed \((\d{1,3})\)|UMR (?:recovery )?post send failed|couldn't recover UMR|Couldn't modify UMR QP|UMR recovery encountered`,
		source:  inMlx5IB + "umr.c",
		example: "infiniband mlx5_0: mlx5r_umr_post_send_wait:328:(pid 4410): reg umr failed (6). Trying to recover and resubmit the flushed WQEs",
		title:   "the driver could not change a memory region's key",
		why:     "All registrations on the card pass through one queue. Kernels that cannot recover it fail every later one too, until the driver is reloaded.",
		decode: func(m match) string {
			if m.groups[1] == "" {
				return ""
			}
			return "that is " + wcStatus(m.decimal(1)).String()
		},
		causes: because(driverBug, firmwareBug),
	},
	{
		outcome: operationFailed,
		pattern: `unable to map DMA|failed dma mapping page`,
		source:  inMlx5IB + "umr.c",
		example: "infiniband mlx5_0: mlx5r_umr_create_xlt:560:(pid 4410): unable to map DMA during XLT update.",
		title:   cannotMap, causes: because(noMappings),
	},
	{
		outcome: operationFailed,
		pattern: `Failed to resolve the page fault|following page fault|Unable to read the complete WQE|Failed to update (?:mkey page tables|PAS)|page fault (?:for unsupported|event sub)`,
		source:  inMlx5IB + "odp.c",
		example: "infiniband mlx5_0: mlx5_ib_page_fault_resume:420:(pid 4410): Failed to resolve the page fault on WQ 0x1a2 err -22",
		title:   "on-demand paging could not bring a page in for the card",
		causes:  because(staleMemory, driverBug),
	},
	{
		outcome: operationFailed,
		pattern: `Send SMP MADs is not allowed`,
		source:  inMlx5IB + "wr.c",
		example: "infiniband mlx5_0: mlx5_ib_post_send:1130:(pid 4410): Send SMP MADs is not allowed",
		title:   "this function may not send subnet management packets",
		why:     "A virtual function, or a card in secure-host mode, can run neither OpenSM nor the tools that use directed routes.",
		causes:  because(guestOversteps),
	},
	{
		outcome: operationFailed,
		pattern: `Create QP type \d+ failed|sgid_index \(\d+\) too large|wqe_cnt \d+, max_wqes|desc_sz \d+, max_sq_desc_sz|is not a power of two|wrong entries number|` +
			`: invalid mtu|Modify DCT: Invalid transition|create srq \w+ failed|UAR alloc failed|mlx5_cmd_alloc_uar\(\) failed|invalid (?:uar index|bfreg)|` +
			`failed attaching QPN|Invalid IB_SEND_INLINE|Atomic operations are not supported|CQE (?:compression|padding) is not supported`,
		source:  inMlx5IB + "qp.c",
		example: "infiniband mlx5_0: create_qp:3045:(pid 4410): Create QP type 2 failed",
		title:   requestRefused, why: requestFails,
		causes: because(littleLockedMemory, beyondLimits, outOfResources),
	},
	{
		outcome: operationFailed,
		pattern: `modify QP \w+ to RESET failed|failed to (?:destroy|free) |failed detaching QPN|unable to destroy`,
		source:  inMlx5IB + "qp.c",
		example: "infiniband mlx5_0: destroy_qp_common:2525:(pid 121): mlx5_ib: modify QP 0x00072c to RESET failed",
		title:   couldNotFree, why: staysTaken,
		causes: because(earlierCommand, driverBug),
	},
	{
		outcome: operationFailed,
		pattern: `for res init|unable to create .*GSI|could not change QP\d state|couldn't allocate queue counter|query_hca_vport_context for port`,
		source:  inMlx5IB + "main.c",
		example: "infiniband mlx5_0: mlx5_ib_dev_res_cq_init:2888:(pid 94): Couldn't create CQ for res init, err=-12",
		title:   noDevice, why: noDeviceMeans,
		causes: because(earlierCommand, driverBug, oldFirmware),
	},
}
