package explain

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// Lines that the tests share.
const (
	retriesExceeded = "cn1:10:11 [0] net_ib.cc:1 NCCL WARN NET/IB : Got completion from peer 192.0.2.7<4> with error 12, opcode 0, len 0, vendor err 129\n"
	flushed         = "cn2:10:11 [0] net_ib.cc:1 NCCL WARN NET/IB : Got completion from peer 192.0.2.1<4> with error 5, opcode 0, len 0, vendor err 249\n"
	noNCCLDevice    = "cn1:10:11 [0] NCCL INFO NET/IB : No device found.\ncn1:10:11 [0] NCCL INFO Using network Socket\n"
	watchdog        = "[rank3]:[E ProcessGroupNCCL.cpp:523] [Rank 3] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=8) ran for 600041 milliseconds\n"
	taskAborted     = "srun: error: cn1: task 3: Aborted\n"
	timeLimit       = "slurmstepd: error: *** JOB 4242 ON cn1 CANCELLED AT 2025-02-05T14:24:37 DUE TO TIME LIMIT ***\n"
	killedForMemory = "slurmstepd: error: Detected 1 oom_kill event in StepId=4242.0. Some of the step tasks have been OOM Killed.\n"
	unknownUCXError = "[cn1:10:0] wireup.c:1 UCX  ERROR something from next year\n"
	segfault        = "[cn1:10] Signal: Segmentation fault (11)\n"
	openibWarning   = "WARNING: There was an error initializing an OpenFabrics device.\n\n  Local host:   cn1\n  Local device: mlx5_0\n"
	openSMError     = "Feb 05 14:24:37 000001 [F00D] 0x01 -> "
)

func TestWhatEndedTheJob(t *testing.T) {
	for name, c := range map[string]struct{ log, want string }{
		"the first error, not its consequences": {retriesExceeded + flushed + watchdog + taskAborted + timeLimit, "completion-error"},
		"though the ranks write in any order":   {taskAborted + flushed + retriesExceeded, "completion-error"},
		"a kill explains the lost peer":         {watchdog + killedForMemory + taskAborted, "out-of-memory"},
		"a crash explains the retries":          {segfault + retriesExceeded, "program-failed"},
		"so does a kill":                        {killedForMemory + retriesExceeded, "out-of-memory"},
		"but not one that comes after them":     {retriesExceeded + killedForMemory, "completion-error out-of-memory"},
		"a plugin is no fall back":              {"NCCL INFO NET/IB : No device found.\nNCCL INFO Using network AWS Libfabric\n", "harmless-message"},
		"a watchdog clears nothing":             {watchdog + taskAborted + timeLimit, "job-inconclusive"},
		"nor is an unknown error explained":     {unknownUCXError + taskAborted, "unrecognised-message"},
		"even if the abort comes first":         {taskAborted + unknownUCXError, "unrecognised-message"},
		"a time limit explains the kills":       {timeLimit + taskAborted, "job-stopped"},
		"one kill in two wordings":              {killedForMemory + "srun: error: cn1: task 4: Out Of Memory\n", "out-of-memory"},
		"openib leaves the HCA to UCX":          {openibWarning + segfault, "harmless-message program-failed"},
		"an unknown error of openib":            {"WARNING: The OpenFabrics stack has failed in a way from next year.\n", "unrecognised-message"},
		"a call of the mlx5 provider":           {"mlx5dv_devx_create_event_channel() failed: Protocol not supported\n", "verbs-call-failed"},
		"a warning explains no crash":           {"No OpenFabrics connection schemes reported that they were able to be\n" + segfault, "device-unusable program-failed"},
		"nor does a fall back to TCP":           {noNCCLDevice + taskAborted, "rdma-not-used program-failed"},
		"which a real error outranks":           {noNCCLDevice + "NCCL WARN Error while creating shared memory segment /dev/shm/nccl-x (size 4)", "shared-memory-failed"},
		"the class comes after the call": {
			"[cn1:10] *** An error occurred in MPI_Win_lock\n[cn1:10] *** on win\n[cn1:10] *** MPI_ERR_RMA_SYNC: error executing rma sync\n", "mpi-usage-error",
		},
		"a class that may be the network's": {"*** An error occurred in MPI_Wait\n*** MPI_ERR_INTERN: internal error\n" + taskAborted, "job-inconclusive"},
		"Charm++ over verbs": {
			"------------- Processor 3 Exiting: Called CmiAbort ------------\nReason: Work completion error in sendCq\n", "completion-error",
		},
	} {
		if got := ids(findings(t, c.log)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestOnlyEvidenceClearsTheFabric(t *testing.T) {
	for log, cleared := range map[string]bool{
		killedForMemory: true, segfault: true,
		watchdog: false, flushed: false, unknownUCXError: false,
		"ORTE has lost communication with a remote daemon.":          false,
		"NCCL WARN socketProgress: Connection closed by remote peer": false,
		"Fatal error in PMPI_Wait: Other MPI error, error stack:":    false,
		"srun: error: Node failure on cn7":                           false,
	} {
		if got := findings(t, log); len(got) != 1 || (got[0].Scope == finding.Elsewhere) != cleared {
			t.Errorf("%q: got %+v", log, got)
		}
	}
}

func TestAJobsRanksAreOneFinding(t *testing.T) {
	got := findings(t, retriesExceeded+strings.NewReplacer("cn1", "cn2", ".7<", ".8<").Replace(retriesExceeded))
	if len(got) != 1 || !strings.Contains(seen(got), "on cn1, cn2") || !strings.Contains(seen(got), "192.0.2.7, 192.0.2.8") {
		t.Errorf("got %+v", got)
	}
}

func TestTheLayersNumbersAreDecoded(t *testing.T) {
	for line, wanted := range map[string][]string{
		retriesExceeded: {"RETRY_EXC_ERR", "0x81 (129)"},
		"NCCL WARN NET/IB : Got completion with error 4, opcode 0, len 0, vendor err 81":                                                               {"LOC_PROT_ERR", "0x51 (81)"},
		"NCCL WARN NET/IB : Got completion from peer a<1> with status=10 opcode=0 len=0 vendor err 136":                                                {"REM_ACCESS_ERR", "0x88"},
		"ib_mlx5_log.c:1 Remote operation error on mlx5_0:1/IB (synd 0x14 vend 0x89 hw_synd 0/0)":                                                      {"REM_OP_ERR", "0x89 (137)"},
		"UCX ERROR send completion with error: RNR retry counter exceeded [qpn 0x1]":                                                                   {"RNR_RETRY_EXC_ERR"},
		"Failed status-local length error (1): wr_id 0 syndrom 0x68":                                                                                   {"LOC_LEN_ERR", "0x68"},
		"LNetError: Tx -> 192.0.2.7@o2ib cookie 0x1 sending 1 waiting 0: failed 12":                                                                    {"RETRY_EXC_ERR"},
		"LNetError: 1:0:(o2iblnd_cb.c:1:f()) RDMA (tx: ffff88) failed: 10":                                                                             {"REM_ACCESS_ERR"},
		"LNetError: 192.0.2.7@o2ib rejected: reason 26, size 148":                                                                                      {"MTU"},
		"LNetError: 192.0.2.7@o2ib: ROUTE ERROR -110":                                                                                                  {"no path", "ETIMEDOUT"},
		"Event: RDMA_CM_EVENT_REJECTED; error: 8.":                                                                                                     {"nothing listens"},
		"Unexpected CM event bl blka 7":                                                                                                                {"did not respond"},
		"ibwarn: [1] mad_rpc: MAD completed with error status 0xc; dport (Lid 7)":                                                                      {"does not support this attribute"},
		"ibwarn: [1] mad_rpc: MAD completed with error status 0x801c; dport (Lid 7)":                                                                   {"bad value"},
		"query_smp.c:1; umad (DR path slid 0; dlid 0; 0,1,10,19 Attr 0x15:3) bad status 110; timed out":                                                {"port 19 of the switch at 0,1,10", "PortInfo", "ETIMEDOUT"},
		"ibv_modify_qp() failed: No such device or address":                                                                                            {"ENXIO"},
		"Abort(1): Fatal error in PMPI_Recv: Message truncated, error stack:":                                                                          {"MPI_ERR_TRUNCATE"},
		"*** MPI_ERR_INFO_KEY: invalid key argument for info object":                                                                                   {"key is too long"},
		"mpirun noticed that process rank 3 with PID 7 on node cn1 exited on signal 7 (Bus error).":                                                    {"SIGBUS"},
		"mlx5: cn1: got completion with error:\n" + strings.Repeat("00000000 00000000 00000000 00000000\n", 3) + "00000000 00008914 10000ce6 00015cd3": {"REM_OP_ERR"},
	} {
		got := seen(findings(t, line))
		for _, want := range wanted {
			if !strings.Contains(got, want) {
				t.Errorf("%q: no %q in %q", line, want, got)
			}
		}
	}
}

func TestTheEvidenceRanksTheLayersCauses(t *testing.T) {
	for log, want := range map[string]string{
		"ibv_reg_mr failed: Cannot allocate memory":                                             "The locked-memory limit (memlock)",
		"NCCL WARN Call to ibv_reg_mr_iova2 failed with error Bad address":                      "GPUDirect RDMA is not set up",
		"NCCL WARN Call to ibv_modify_qp failed with error Network is unreachable":              "On RoCE: the GID",
		"UCX ERROR ibv_dereg_mr() failed: Invalid argument":                                     "The driver or the firmware",
		"Transport retry count exceeded on mlx5_0:1/RoCE (synd 0x15 vend 0x81 hw 0)":            "On RoCE: the GID",
		"Transport retry count exceeded on mlx5_0:1/IB (synd 0x15 vend 0x81 hw 0)":              "The peer's process ended",
		"-E- Cannot open Device: 03:00.0. Permission denied. MFE_CR_ERROR":                      "not run as root",
		"-E- Cannot open Device: 03:00.0. No such file or directory. MFE_CR_ERROR":              "at that address or name",
		"Fatal error in PMPI_Comm_rank: Invalid communicator, error stack:":                     "built with one MPI library",
		"ibpanic: [1] main: stat of IB device 'mlx5_1' failed: No such file or directory":       "lacks a file that ibstat expects",
		"srun: error: cn1: task 3: Killed":                                                      "The kernel or the scheduler killed",
		"ibwarn: [1] mad_rpc: _do_madrpc failed; dport (Lid 1)\nsminfo: iberror: failed: query": "is running, or it",
		openSMError + "ERR 3113: MAD completed in error (IB_TIMEOUT): SubnSet(PortInfo)\n" +
			openSMError + "Received Generic Notice type:2 num:256 (Bad M_Key) from LID:7": "that the sender does not have",
	} {
		if got := findings(t, log); len(got) != 1 || !strings.Contains(got[0].Causes[0], want) {
			t.Errorf("%q: got %+v", log, got)
		}
	}
}

func TestCommandsNameWhatTheLogDid(t *testing.T) {
	for log, want := range map[string]string{
		strings.Replace(timeLimit, "TIME LIMIT", "PREEMPTION", 1):   "sacct -j 4242 ",
		"LNetError: Timed out RDMA with 192.0.2.7@o2ib1 (12): c: 0": "lctl ping 192.0.2.7@o2ib1",
		openSMError + "ERR 5411: DR SMP Send completed with error (IB_TIMEOUT) -- dropping\n\t\t\tMethod 0x1, Attr 0x11, TID 0x1\n" +
			openSMError + "Received SMP on a 3 hop path: Initial path = 0,1,5,17, Return path  = 0,0,0,0": "nodedesc 0,1,5",
	} {
		if got := findings(t, log); len(got) != 1 || !strings.Contains(strings.ReplaceAll(got[0].Fix[0].Command, "'", ""), want) {
			t.Errorf("%q: got %+v", log, got)
		}
	}
}

func TestHealthyOutputRaisesNoAlarm(t *testing.T) {
	for line := range strings.Lines(openSMError + "log_trap_info: Received Generic Notice type:1 num:128 (Link state change) Producer:2 (Switch) from LID:10 TID:0x0\n" +
		openSMError + "log_trap_info: Received Generic Notice type:4 num:144 (CapabilityMask changed) Producer:1 from LID:3 TID:0x0\n" +
		openSMError + "ERR 1B11: Port 0x21 (cn1) failed to join non-existing multicast group with MGID ff12:601b:ffff::1:ff00:21, insufficient\n" +
		`Feb 05 14:24:37 000001 [F00D] 0x80 -> Entering MASTER state
Feb 05 14:24:37 cn1 OpenSM[7]: SUBNET UP
cn1:10:11 [0] NCCL INFO NET/IB : Using [0]mlx5_0:1/IB [RO]; OOB ib0:192.0.2.1<0>
cn1:10:11 [0] NCCL INFO Failed to open libmlx5.so[.1]
cn1:10:11 [0] NCCL INFO Call to ibv_modify_qp failed with 110 Connection timed out, retrying 1/35 after 100 msec of sleep
cn1:10:11 [0] NCCL INFO Using network Socket
cn1:10:11 [0] net_ib.cc:1 NCCL WARN NET/IB : mlx5_0:1 Got async event : client reregistration
[cn1:10:0] parser.c:1 UCX  WARN  unused environment variable: UCX_FOO
   GUID 0x2c90200000050 port ALL: [LinkDownedCounter == 2] [PortXmitWait == 5120]
LNet: Added LNI 192.0.2.1@o2ib [8/256/0/180]
LustreError: 11-0: scratch-MDT0000-mdc: operation ldlm_enqueue to node 192.0.2.7@o2ib failed: rc = -2
-W- Running quick query - Skipping full image integrity checks.
foo[3] 0x01 -> 0x02
ibwarn: [1] umad_send: fd 3 agentid 2 umad 0x7f00 timeout 1000
Status: InfiniBand has no errors
-E- the build has failed`) {
		for _, f := range findings(t, line) {
			if f.Alarms() {
				t.Errorf("%q gives %s", line, f.ID)
			}
		}
	}
}

func TestALayersUnknownErrorIsShown(t *testing.T) {
	for _, line := range []string{
		openSMError + "osm_next_year: no code", "osm_next_year: ERR 7A01: with a code", "[Jun-10-2010 15:45:38:375][0A1C] 0x01 -> next_year", "ibwarn: [1] next_year: hello", "-E- The device has a new fault",
		"NCCL WARN hello", unknownUCXError, "libibverbs: Warning: hello", "LNetError: 1:0:(o2iblnd_cb.c:1:f()) hello", "-E- Link: a/P1<-->b/P1 hello",
	} {
		if got := findings(t, line); ids(got) != "unrecognised-message" {
			t.Errorf("%q gives %q", line, ids(got))
		}
	}
}

func TestSocketsAlarmOnlyAcrossHosts(t *testing.T) {
	const communicator = "cn1:10:11 [0] NCCL INFO comm 0x55 rank 0 nRanks 2 nNodes %d localRanks 1 localRank 0\n"
	alone, spread := fmt.Sprintf(communicator, 1), fmt.Sprintf(communicator, 2)
	for log, want := range map[string]bool{"": true, alone: false, spread: true, spread + alone: true} {
		if got := findings(t, noNCCLDevice+log)[0]; got.Alarms() != want {
			t.Errorf("%q gives a %s", log, got.Severity)
		}
	}
}

func TestACrashExplainsLaterRetries(t *testing.T) {
	if alone, followed := findings(t, segfault)[0], findings(t, segfault+retriesExceeded)[0]; strings.Contains(alone.Why, "retries") || !strings.Contains(followed.Why, "retries") {
		t.Errorf("alone: %q; followed: %q", alone.Why, followed.Why)
	}
}
