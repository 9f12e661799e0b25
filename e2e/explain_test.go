package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/ibdoctor/ibdoctor/fixtures/samples"
)

func score(t *testing.T, dir string) result {
	t.Helper()
	return run(t, "go", "run", "../scripts/score", "-ibdoctor", binary, dir)
}

func TestRealReportsAreExplained(t *testing.T) {
	t.Parallel()
	score(t, samples.Path(t, "logs")).want(0)
	score(t, samples.Path(t, "reports")).want(0)
}

func TestTheScorerCountsMisses(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for name, text := range map[string]string{
		"failed.log":  "mlx4_core 0000:03:00.0: command 0x13 failed: fw status = 0x1\n",
		"healthy.log": "mlx4_core: Initializing 0000:03:00.0\n",
		// What was seen counts as decoded, and not as a keyword.
		"cases.tsv": "file\tverdict\tdecode\tkeywords\n" +
			"failed.log\tproblem\tsw2hw_eq;nothing|EIO\tSW2HW_EQ\n" +
			"failed.log\tnot-fabric\tSW2HW_EQ;MAP_FA\tCPUs\n" +
			"healthy.log\tharmless\t-\tno failure\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	score(t, dir).want(1, "verdicts 2/3, decodes 1/2, keywords 2/3", "want not-fabric, got problem", "decode: none of MAP_FA")
}
