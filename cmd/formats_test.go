package cmd

import (
	"strings"
	"testing"
)

func TestACrashIsUnknownInEveryFormat(t *testing.T) {
	for name, want := range map[string]string{
		"text":       "",
		"nagios":     "IB UNKNOWN: crashed, which is a bug",
		"npd":        "unknown: crashed, which is a bug",
		"line":       "unknown: crashed, which is a bug",
		"prometheus": `ibdoctor_status{status="unknown"} 1`,
	} {
		var stdout, stderr strings.Builder
		f, _ := formatNamed(name)
		inv := &invocation{stdout: &stdout, stderr: &stderr, format: f}
		code := func() (code int) {
			defer inv.recoverCrash(&code)
			panic("oops")
		}()
		if code != 3 || !strings.Contains(stdout.String(), want) || !strings.Contains(stderr.String(), t.Name()) {
			t.Errorf("%s: exit %d, stdout %q, stderr %q", name, code, &stdout, &stderr)
		}
	}
}
