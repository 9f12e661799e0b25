package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// selftestWith runs selftest with some tools replaced by shell scripts, in which $real is the real tool.
func selftestWith(t *testing.T, scripts map[string]string, args ...string) result {
	t.Helper()
	dir := t.TempDir()
	for name, script := range scripts {
		original, err := exec.LookPath(name)
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), fmt.Appendf(nil, "#!/bin/sh\nreal=%s\n%s\n", original, script), 0o700)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return run(t, "env", append([]string{"PATH=" + dir + ":" + os.Getenv("PATH"), binary, "selftest"}, args...)...)
}

func TestLabSelftest(t *testing.T) {
	t.Parallel()
	inLab(t, []string{"--degraded", "1", "--host", "host2", "--pcie", "3x8"}, func() {
		for i, counter := range []string{"SymbolErrorCounter", "LinkErrorRecoveryCounter", "LinkDownedCounter", "PortRcvErrors", "PortXmitDiscards"} {
			lab(t, "ctl", fmt.Sprintf(`PerformanceSet "host2"[1] PortCounters.%s=%d`, counter, 11+i))
			lab(t, "ctl", fmt.Sprintf(`PerformanceSet "leaf1"[2] PortCounters.%s=%d`, counter, 21+i))
		}
		lab(t, "plant", "leaf1", "vendor=ignore-registers")
		doctor(t, "selftest", "--all").want(0, "agree with ibdoctor on 71 of 71 values",
			"LnkSta 8 GT/s x8 8 GT/s x8 agrees", "LinkWidthActive 1X 1X agrees", "PortRcvErrors 14 14 agrees", "PortRcvErrors 24 24 agrees",
			"route from link partner ibtracert exit ports 2 2 agrees", "HCA PDDR page 3 2 ", "link partner PPCNT 0 2 - -")
		lab(t, "plant", "leaf1", "reset")
		doctor(t, "selftest", "host16").want(0, "route to the node ibtracert 1", "on 73 of 73 values", "link partner MSPS 2 ")
		doctor(t, "selftest", "host2").want(3, "no route to it was compared")
		selftestWith(t, map[string]string{"perfquery": `$real "$@" | head -n 4`}).want(0, "it did not show LinkErrorRecoveryCounter", "; perfquery not checked")
		doctor(t, "selftest", "nobody").want(3, `cannot find "nobody"`)

		file := filepath.Join(t.TempDir(), "report.json")
		wrong := map[string]string{"smpquery": `$real "$@" | sed 's/1X$/4X/; s/^\(Guid:.*\)50$/\151/'`, "perfquery": "echo 'no route to leaf1' >&2; exit 1"}
		selftestWith(t, wrong, "-o", file).want(1, "explain selftest-differs", "mlx5_0:1: smpquery printed LinkWidthActive 4X; ibdoctor: 1X",
			"printed Guid 0x0002c90200000051; ibdoctor: 0x0002c90200000050", "perfquery (mlx5_0): it failed: no route to leaf1")
		saved := run(t, "cat", file).want(0, `"status":"warning"`, "hca0:1: smpquery printed LinkWidthActive 4X", "printed Guid redacted", `"psid":"MT_0000000063"`)
		hostName, _ := os.Hostname()
		if leak := regexp.MustCompile(`2c90|mlx5_0|leaf1|host2|"` + regexp.QuoteMeta(hostName) + `"`).FindString(saved.output); leak != "" {
			t.Errorf("the file holds %q:\n%s", leak, saved.output)
		}

		// The drop-in is passed over, although it is first on the PATH.
		dropIn := map[string]string{"ibstat": `[ "$1" = --version ] && exec ` + binary + ` ibstat "$@"; echo 'State: Down'`}
		selftestWith(t, dropIn).want(0, "on 71 of 71 values")
		wantNoSet(t)
	})
}

func TestLabSelftestStaysWithinItsSwitchAndTheSM(t *testing.T) {
	t.Parallel()
	inLab(t, []string{"--sm", "host2"}, func() {
		for spine := 1; spine <= 4; spine++ {
			lab(t, "ctl", fmt.Sprintf(`Error "spine%d" 100`, spine))
		}
		lab(t, "stats", "--reset")
		doctor(t, "selftest").want(0, "on 71 of 71 values")
		lab(t, "stats").want(0, " sets 0 ", " timeouts 0 ")

		out := doctor(t, "selftest", "--m-key", "0x1234").want(0, "smpquery, sminfo and ibtracert not checked").output
		if strings.Contains(out, "1234") {
			t.Errorf("the key is shown:\n%s", out)
		}
	})
}
