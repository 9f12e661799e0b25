package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// explained gives explain what a real program printed.
func explained(t *testing.T, output string) result {
	t.Helper()
	return run(t, binary, "explain", "--json", saved(t, []byte(output)))
}

// openSMLog waits until the lab's OpenSM has logged some text.
func openSMLog(t *testing.T, words string) string {
	t.Helper()
	file := filepath.Join(os.Getenv("IBLAB_DIR"), "opensm-host16", "opensm.log")
	var log string
	eventually(t, "OpenSM logs "+words, func() bool {
		log = run(t, "cat", file).want(0).output
		return strings.Contains(log, words)
	})
	return log
}

func TestLabExplainsOpenSM(t *testing.T) {
	t.Parallel()
	inLab(t, nil, func() {
		lab(t, "ctl", `Unlink "leaf1"[2]`)
		explained(t, openSMLog(t, "Removed port")).wantAlarms(0)

		lab(t, "ctl", `Error "spine1" 100`)
		lab(t, "sm", "sweep")
		explained(t, openSMLog(t, "ERR 3113")).want(1, "of the switch at 0,1").wantAlarms(1, "query-unanswered")
		explained(t, run(t, "ibnetdiscover").output).want(1, "nodedesc 0,1", "ETIMEDOUT").wantAlarms(1, "query-unanswered")
	})
}

func TestLabExplainsADuplicateGUID(t *testing.T) {
	t.Parallel()
	inLab(t, nil, func() {
		lab(t, "ctl", `Guid "host3" 0x2c90300000020`)
		lab(t, "sm", "sweep")
		explained(t, openSMLog(t, "Path Dump of 4 hop")).want(1, "same GUID").wantAlarms(1, "subnet-misconfigured")
	})
}

func TestLabExplainsTheTools(t *testing.T) {
	t.Parallel()
	inLab(t, nil, func() {
		for _, healthy := range []string{"ibstat", "iblinkinfo", "ibnetdiscover", "ibqueryerrors", "sminfo", "perfquery"} {
			explained(t, run(t, healthy).output).wantAlarms(0)
		}
		explained(t, run(t, "ibstat", "mlx5_9").output).wantAlarms(1, "device-unusable")
		explained(t, run(t, "perfquery", "999", "1").output).wantAlarms(1, "query-unanswered")

		lab(t, "ctl", `PerformanceSet "host2"[1] PortCounters.SymbolErrorCounter=77`)
		explained(t, run(t, "ibqueryerrors").output).wantAlarms(1, "cable-errors-counted")

		lab(t, "sm", "kill")
		explained(t, run(t, "sminfo").output).want(1, "No subnet manager").wantAlarms(1, "query-unanswered")
	})
}

func TestMstflintsErrorsAreExplained(t *testing.T) {
	t.Parallel()
	needRig(t, "mstflint")
	explained(t, run(t, "mstflint", "-i", binary, "verify").output).want(1, "no valid image").wantAlarms(1, "firmware-tool-failed")
	explained(t, run(t, "mstflint", "-d", "/dev/mst/no-such-card", "query").output).want(1, "No HCA is at").wantAlarms(1, "firmware-tool-failed")
}
