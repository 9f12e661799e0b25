package cmd

import (
	"strings"
	"testing"
)

func TestACrashIsUnknownInEveryFormat(t *testing.T) {
	for f, want := range map[format]string{
		textFormat:       "",
		nagiosFormat:     "IB UNKNOWN: crashed, which is a bug",
		npdFormat:        "unknown: crashed, which is a bug",
		lineFormat:       "unknown: crashed, which is a bug",
		prometheusFormat: `ibdoctor_status{status="unknown"} 1`,
	} {
		var stdout, stderr strings.Builder
		inv := &invocation{stdout: &stdout, stderr: &stderr, caller: caller{format: f}}
		code := func() (code int) {
			defer inv.surviveCrash(&code)
			panic("oops")
		}()
		if code != 3 || !strings.Contains(stdout.String(), want) || !strings.Contains(stderr.String(), t.Name()) {
			t.Errorf("%s: exit %d, stdout %q, stderr %q", f, code, &stdout, &stderr)
		}
	}
}
