package recognise

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/internal/logs/explain"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

func judge(t *testing.T, content string) (*Text, verdict.Verdict) {
	t.Helper()
	text, err := Read(strings.NewReader(content), nil)
	if err != nil {
		return text, verdict.Verdict{Status: verdict.Unknown}
	}
	return text, verdict.Decide(explain.Question, text.Diagnose(policy.Default()), policy.Default())
}

func ibstatOf(host int, state string) string {
	const output = "CA 'mlx5_0'\n\tCA type: MT4123\n\tNumber of ports: 1\n\tNode GUID: 0x0c42a103%08x\n\tSystem image GUID: 0x0c42a103%08[1]x\n" +
		"\tPort 1:\n\t\tState: %s\n\t\tPhysical state: LinkUp\n\t\tRate: 200\n\t\tBase lid: 26\n\t\tSM lid: 1\n\t\tLink layer: InfiniBand\n"
	return fmt.Sprintf("root@cn%d:~# ibstat\n", host) + fmt.Sprintf(output, host, state)
}

func TestOutputIsReadBeyondTheFirstMegabyte(t *testing.T) {
	const hosts = 4500
	var content strings.Builder
	for host := 1; host < hosts; host++ {
		content.WriteString(ibstatOf(host, "Active"))
	}
	content.WriteString(ibstatOf(hosts, "Initializing"))
	if content.Len() <= minHead {
		t.Fatalf("the text has only %d bytes", content.Len())
	}
	text, v := judge(t, content.String())
	if len(text.Hosts) != hosts || text.Lines != 13*hosts || len(v.Findings) != 1 || v.Findings[0].Subject.Name != "cn4500 mlx5_0:1" {
		t.Errorf("got %d hosts in %d lines, and %+v", len(text.Hosts), text.Lines, v.Findings)
	}
}

func TestOutputAfterALongLogIsNotOK(t *testing.T) {
	const line = "Jan  1 03:00:00 cn1 kernel: mlx5_core 0000:3b:00.0: firmware version: 20.39.1002\n"
	const lines = minHead/len(line) + 10
	log := strings.Repeat(line, lines)
	for output, want := range map[string]string{
		"":                    "",
		ibstatOf(1, "Active"): fmt.Sprintf("by itself. Line %d: Physical state", lines+9),
		"CA: a HCA-1:\n0x1 2 1[ ] ==( 1X 53.125 Gbps Active/ LinkUp)==> 1 1[ ] \"b\" ( )\n": "give that output by itself",
		"Jan  1 03:00:01 cn1 health[7]: phys state: 5: LinkUp\n":                            "give that output by itself",
		"Jan  1 03:00:01 cn1 agent[7]: PSID: MT_0000000223\n":                               "",
	} {
		if _, v := judge(t, log+output); (v.Status == verdict.OK) != (want == "") || !strings.Contains(fmt.Sprint(v.NotChecked), want) {
			t.Errorf("%q: got %s, %+v", output, v.Status, v.NotChecked)
		}
	}
}

func TestALogKeepsItsLineNumbers(t *testing.T) {
	const failure = "mlx4_core 0000:03:00.0: command 0x13 failed: fw status = 0x1\n"
	for _, ending := range []string{"\n", "\r\n", "\r"} {
		start := strings.ReplaceAll(ibstatOf(1, "Active")+strings.Repeat("step\n", 200), "\n", ending)
		for shift := range 3 { // so that the first megabyte ends before, in and after a line's ending
			text, v := judge(t, start+strings.Repeat("x", minHead-len(start)-shift)+ending+failure+failure)
			if text.Lines != 216 || len(text.Hosts) != 1 || !strings.Contains(fmt.Sprint(v.Findings), "first at line 215") {
				t.Errorf("with %q: %d lines, %d hosts, %+v", ending, text.Lines, len(text.Hosts), v.Findings)
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(ibstatOf(1, "Active"))
	f.Add("CA: a HCA-1:\n0x1 2 1[ ] ==( 4X 25.78125 Gbps Active/ LinkUp)==> 1 1[ ] \"b HCA-1\" ( )\n")
	f.Fuzz(func(t *testing.T, content string) {
		if _, v := judge(t, content+"\n\n[kvstore] it failed to start\n"); v.Status == verdict.OK {
			t.Errorf("%q hides the failure after it", content)
		}
	})
}
