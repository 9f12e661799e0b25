package logs_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/layers"
)

// Beyond its first lines a log is searched in blocks, several at once.
func TestALongLogLosesNoLine(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var log strings.Builder
	var want, got []int
	for number := 1; number <= 50_000; number++ {
		if random.IntN(4) > 0 {
			log.WriteString("[ 9.000000] usb 1-1: " + strings.Repeat("x", random.IntN(60)) + "\n")
			continue
		}
		log.WriteString("[ 9.000000] " + plainMessages[0] + "\n")
		want = append(want, number)
	}
	lines, err := layers.Filter().Scan(strings.NewReader(log.String()), func(r logs.Record) { got = append(got, r.Line) })
	if err != nil || lines != 50_000 || !slices.Equal(got, want) {
		t.Errorf("found %d of %d messages in %d lines, or at other lines: %v", len(got), len(want), lines, err)
	}
}
