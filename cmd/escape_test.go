package cmd

import (
	"bytes"
	"strings"
	"testing"
	"unicode"

	"github.com/ibdoctor/ibdoctor/fixtures"
)

// controls would set a terminal's title and reverse the line. It is written as JSON writes it.
const controls, controlsInJSON = "\x1b]0;x\a\u202e", `\u001b]0;x\u0007\u202e`

// bothStreams runs a command that may fail, and returns all that it wrote.
func bothStreams(args ...string) string {
	var out bytes.Buffer
	if err := (&invocation{stdout: &out, stderr: &out}).run(args); err != nil {
		(&invocation{stderr: &out}).fail(err)
	}
	return out.String()
}

func TestNoInputReachesTheTerminalUnescaped(t *testing.T) {
	t.Chdir(t.TempDir())
	save := func(name string, content []byte) string { return saveFile(t, name+controls, content) }
	recipe := fixtures.ITOC{
		Generation: 4, PSID: "MT_0000000225", Version: [3]uint16{20, 40, 1000}, Hardware: 0x20f,
		PartNumber: "MCX653106A" + controls, Description: controls,
	}
	image := save("image", recipe.Build())
	download := save("download", fixtures.Zip(fixtures.Member{Name: image, Data: recipe.Build()}))
	recipe.PSID = "MT_1" + controls
	archive := save("archive", fixtures.MFA(recipe))

	snapshot := bothStreams("demo", "healthy", "snapshot", "-o", "-")
	for _, field := range []string{"mlx5_", "MT_0000000225", "20.39.1002", "node7"} {
		if !strings.Contains(snapshot, field) {
			t.Fatalf("the snapshot has no %s: %s", field, snapshot)
		}
		from := "--from=" + save("snapshot", []byte(strings.ReplaceAll(snapshot, field, field+controlsInJSON)))
		report := save("report", []byte(bothStreams("check", "--json", from)))
		var all strings.Builder
		for _, args := range [][]string{
			{"status", from}, {"status", "3b:00.0", from}, {"status", "none", from}, {"check", from}, {"pci", from}, {"counters", from}, {"sm", from},
			{"fw-check", from}, {"fw-check", image, from}, {"fw-check", download, from}, {"fw-check", ".", from}, {"fw-check", image, "-d", "none", from},
			{"fw-info", image, download, archive}, {"fleet", report}, {"fleet", report, "--image", image}, {"explain", image},
		} {
			out := bothStreams(args...) + strings.ReplaceAll(bothStreams(append(args, "--format=brief")...), "\t", " ")
			if strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
				t.Errorf("with controls after %s, %q prints %q", field, args, out)
			}
			all.WriteString(out)
		}
		for _, shown := range []string{field, "MCX653106A", "MT_1", "download"} {
			if !strings.Contains(all.String(), shown+`\x1b]0;x`) {
				t.Errorf("no command shows the controls after %s", shown)
			}
		}
	}
}
