// Package samples finds the real hosts, logs and firmware that some tests read.
// They are other people's data, so they are not in this repository.
package samples

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Path returns where a sample lies, and skips the test if it is not there. The
// samples are in $IBDOCTOR_SAMPLES, or else in shared/samples beside the checkout.
func Path(tb testing.TB, name string) string {
	tb.Helper()
	dir := os.Getenv("IBDOCTOR_SAMPLES")
	if dir == "" {
		_, thisFile, _, _ := runtime.Caller(0)
		dir = filepath.Join(filepath.Dir(thisFile), "../../../shared/samples")
	}
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err != nil {
		tb.Skipf("the real sample %s is absent; set IBDOCTOR_SAMPLES", name)
	}
	return path
}

// Table reads the rows of a tab-separated index, without its heading.
func Table(tb testing.TB, name string) [][]string {
	tb.Helper()
	text, err := os.ReadFile(Path(tb, name))
	var rows [][]string
	for line := range strings.Lines(string(text)) {
		rows = append(rows, strings.Split(strings.TrimRight(line, "\n"), "\t"))
	}
	if err != nil || len(rows) < 2 {
		tb.Fatalf("%s: %d rows, %v", name, len(rows), err)
	}
	return rows[1:]
}
